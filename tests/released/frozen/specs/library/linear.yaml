# A linear layer (weights stored [N, K]) at 64 to a few thousand rows. With so few tiles, speed is a
# matter of finding a width that fills the SMs.
family: wgmma
dtype: bf16
schedule: cooperative
cluster: [2, 1]
split_k: 1
epilogue: any
variants:
  - {name: 128x224, tile: {block: [128, 224, 64]}, variants: &dtypes {dtype: [bf16, f16]}}
  - {name: 128x192, tile: {block: [128, 192, 64]}, variants: *dtypes}
  - {name: 128x128, tile: {block: [128, 128, 64]}, variants: *dtypes}
  - {name: 128x112, tile: {block: [128, 112, 64]}, variants: *dtypes}
  - {name: 128x144, tile: {block: [128, 144, 64]}, split_k: auto, variants: *dtypes}
  - {name: 128x64, tile: {block: [128, 64, 64]}, cluster: [1, 1], schedule: pingpong, variants: *dtypes}
  - {name: 64x160, tile: {block: [64, 160, 64]}, variants: *dtypes}
  - {name: 64x128, tile: {block: [64, 128, 64]}, schedule: pingpong, variants: *dtypes}
  - {name: 64x96, tile: {block: [64, 96, 128]}, stages: 5, variants: *dtypes}
  - {name: 64x144, tile: {block: [64, 144, 128], warp: [64, 72]}, split_k: auto, variants: *dtypes}
  - {name: 64x112, tile: {block: [64, 112, 64]}, cluster: [1, 2], schedule: pingpong, variants: *dtypes}
  - {name: 64x112_split, tile: {block: [64, 112, 128]}, cluster: [1, 1], split_k: auto, variants: *dtypes}
  - {name: 64x48, tile: {block: [64, 48, 128]}, cluster: [1, 2], variants: *dtypes}
  - {name: 64x32, tile: {block: [64, 32, 128]}, cluster: [1, 1], variants: *dtypes}
