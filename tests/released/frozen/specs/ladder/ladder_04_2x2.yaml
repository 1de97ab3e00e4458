# Four outputs for each thread: every value that it loads is used twice.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [32, 32, 32], thread: [2, 2]}
mapping: across
staging: shared
copy: registers
vectors: none
swizzle: none
stages: 1
fragments: 1
loaders: 0
dispatch: false
