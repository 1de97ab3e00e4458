# Groups whose sizes are on the GPU, in 16 bits on Hopper. Each tile is as tall as its group needs.
family: wgmma
dtype: {a: bf16, out: any}
schedule: cooperative
epilogue: any
variants:
  - name: 64x128
    grouped: rows
    tile: 64x128x64
    variants: &forms
      - {name: bf16_col}
      - {name: bf16_row, layout: {b: row}}
      - {name: bf16_gated, epilogue: any_gated}
      - {name: f16_col, dtype: {a: f16}}
      - {name: f16_row, dtype: {a: f16}, layout: {b: row}}
      - {name: f16_gated, dtype: {a: f16}, epilogue: any_gated}
  - name: 32x64 # With few groups, only narrow tiles fill the SMs.
    grouped: rows
    tile: 32x64x64
    variants: [{name: bf16_col}, {name: f16_col, dtype: {a: f16}}]
  - {name: 160x256, grouped: rows, tile: 160x256x64, min_rows: 48, variants: *forms}
  - name: k
    grouped: k
    tile: 128x256x64
    variants: [{name: bf16}, {name: f16, dtype: {a: f16}}]
