# The next tile, and the next strips, are loaded while these are multiplied.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [64, 128, 16], warp: [32, 64], thread: [8, 8]}
mapping: zigzag
staging: shared
copy: registers
vectors: all
swizzle: pad
stages: 2
fragments: 2
loaders: 0
dispatch: false
