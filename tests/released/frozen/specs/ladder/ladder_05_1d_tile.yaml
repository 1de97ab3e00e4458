# A column of eight outputs for each thread: one value of B serves eight FMAs.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [64, 32, 32], thread: [8, 1]}
mapping: across
staging: shared
copy: registers
vectors: none
swizzle: none
stages: 1
fragments: 1
loaders: 0
dispatch: false
