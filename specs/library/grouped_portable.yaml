# Groups on the tensor cores of any GPU, at any alignment and with no scratch.
family: decode
dtype: {a: bf16, out: any}
grouped: rows
tile: {block: [64, 64, 64], warp: [32, 16, 64]}
stages: 6
epilogue: any
variants:
  - name: bf16
    variants: &forms
      - {name: col}
      - {name: row, layout: {b: row}}
      - {name: gated, epilogue: any_gated}
      - {name: k, grouped: k}
  - {name: f16, dtype: {a: f16}, variants: *forms}
  - name: e4m3
    dtype: {a: e4m3}
    scales: block
    variants:
      - name: 16x64
        tile: {block: [16, 64, 256], warp: [16, 16, 128]}
        stages: 4
        variants: &gates [{name: col}, {name: gated, epilogue: any_gated}]
      - {name: 64x64, tile: {block: [64, 64, 128], warp: [32, 16, 128]}, variants: *gates}
