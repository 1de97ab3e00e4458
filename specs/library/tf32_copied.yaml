# TF32 on Hopper, for calls that allow it. An operand that does not run along K is copied to scratch.
family: wgmma
dtype: f32
compute: tf32
layout: {a: any, b: any}
schedule: cooperative
split_k: 1
epilogue: any
variants:
  - {name: 128x256, tile: {block: [128, 256, 32]}, cluster: [2, 1]}
  - {name: 128x128, tile: {block: [128, 128, 32]}, cluster: [1, 1]}
