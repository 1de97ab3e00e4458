# Twice the outputs for each thread: 6 loads feed 128 FMAs. That leaves no registers for loaders.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [128, 256, 16], warp: [64, 64], thread: [16, 8]}
mapping: zigzag
staging: shared
copy: async
vectors: all
swizzle: pad
stages: 3
fragments: 2
loaders: 0
dispatch: false
