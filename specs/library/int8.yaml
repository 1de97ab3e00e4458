# INT8 by INT8 on the tensor cores, with exact sums.
dtype: {a: i8, out: any}
scales: line
epilogue: any
variants:
  - {name: 16x32, family: decode, tile: {block: [16, 32, 512], warp: [16, 16, 128]}, stages: 4, split_k: auto}
  - {name: 32x32, family: decode, tile: {block: [32, 32, 512], warp: [32, 16, 128]}, stages: 4, split_k: auto}
  - name: 64x64
    family: decode
    tile: {block: [64, 64, 128], warp: [32, 16, 128]}
    stages: 6
    split_k: 1
    variants: [{name: plain}, {name: gated, epilogue: any_gated}]
  - name: 128x256
    family: wgmma
    schedule: cooperative
    tile: {block: [128, 256, 128]}
    cluster: [2, 1]
    split_k: 1
    variants:
      - {name: bf16, dtype: {out: bf16}}
      - {name: f16, dtype: {out: f16}}
      - {name: i32, dtype: {out: i32}, scales: tensor, epilogue: []}
  - {name: 128x64_bf16, family: wgmma, schedule: cooperative, tile: {block: [128, 64, 128]}, cluster: [1, 1], split_k: auto, dtype: {out: bf16}}
