# Hopper's own way: TMA copies whole tiles, and the tensor cores read shared memory themselves.
family: wgmma
dtype: bf16
layout: {a: row, b: row}
tile: {block: [128, 256, 64], warp: [64, 256]}
swizzle: xor128
stages: 3
split_k: 1
dispatch: false
