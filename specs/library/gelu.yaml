# A layer with GELU under many rows, on Hopper. With the steps compiled in, each piece's GELU runs while
# the last piece leaves, which is a tenth faster at a short K.
family: wgmma
swap: true
schedule: pingpong
tile: 192x128x64
variants:
  - name: tanh
    epilogue: [bias, gelu_tanh]
    variants: &forms
      - {name: bf16_col, dtype: bf16}
      - {name: bf16_row, dtype: bf16, layout: {b: row}}
      - {name: f16_col, dtype: f16}
      - {name: f16_row, dtype: f16, layout: {b: row}}
  - {name: erf, epilogue: [bias, gelu_erf], variants: *forms}
