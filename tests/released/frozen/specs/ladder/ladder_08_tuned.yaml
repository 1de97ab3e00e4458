# A deeper K tile halves the barriers for each FMA.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [64, 128, 16], thread: [8, 8]}
mapping: across
staging: shared
copy: registers
vectors: all
swizzle: none
stages: 1
fragments: 1
loaders: 0
dispatch: false
