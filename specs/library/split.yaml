# FP32's accuracy from three FP16 products, for calls that allow it.
family: wgmma
dtype: f32
compute: split_f16
layout: {a: any, b: any}
schedule: cooperative
split_k: 1
epilogue: any
variants:
  - {name: 128x128, tile: {block: [128, 128, 64]}, cluster: [2, 1]}
  - {name: 128x64, tile: {block: [128, 64, 64]}, cluster: [1, 1]}
