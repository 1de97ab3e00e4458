# SwiGLU and GeGLU on stacked gate and up weights.
dtype: bf16
epilogue: any_gated
variants:
  - name: 128x256
    family: wgmma
    schedule: cooperative
    tile: {block: [128, 256, 64]}
    cluster: [2, 1]
    split_k: 1
    variants: &dtypes {dtype: [bf16, f16]}
  - name: 16x112
    family: decode
    tile: {block: [16, 112, 128], warp: [16, 16, 128]}
    stages: 5
    split_k: auto
    variants: [{name: bf16, dtype: {a: bf16, out: any}}, {name: f16, dtype: {a: f16, out: any}}]
  - name: swapped_192x128
    swap: true
    schedule: pingpong
    tile: 192x128x64
    min_rows: 104
    variants: &outputs
      - {name: bf16, dtype: {a: bf16, out: any}, variants: &weights {layout: [{b: col}, {b: row}]}}
      - {name: f16, dtype: {a: f16, out: any}, variants: *weights}
  - name: swapped_128x128
    swap: true
    schedule: cooperative
    tile: 128x128x64
    min_rows: 8
    reduce: cluster
    variants: *outputs
