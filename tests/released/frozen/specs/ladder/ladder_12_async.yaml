# cp.async goes round the registers, so more tiles can be on their way.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [64, 128, 16], warp: [32, 64], thread: [8, 8]}
mapping: zigzag
staging: shared
copy: async
vectors: all
swizzle: pad
stages: 3
fragments: 2
loaders: 0
dispatch: false
