# A warp takes a compact tile, with its lanes' strips interleaved, so its reads adjoin.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [64, 128, 16], warp: [32, 64], thread: [8, 8]}
mapping: zigzag
staging: shared
copy: registers
vectors: all
swizzle: none
stages: 1
fragments: 1
loaders: 0
dispatch: false
