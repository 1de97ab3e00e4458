# One output for each thread. A warp runs down a column of D, so its loads of A are a row apart.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [32, 32, 32], thread: [1, 1]}
mapping: down
staging: none
copy: registers
vectors: none
swizzle: none
stages: 1
fragments: 1
loaders: 0
dispatch: false
