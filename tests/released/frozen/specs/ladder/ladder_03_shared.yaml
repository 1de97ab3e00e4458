# The block loads each tile once, into shared memory, and all its threads read it there.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [32, 32, 32], thread: [1, 1]}
mapping: across
staging: shared
copy: registers
vectors: none
swizzle: none
stages: 1
fragments: 1
loaders: 0
dispatch: false
