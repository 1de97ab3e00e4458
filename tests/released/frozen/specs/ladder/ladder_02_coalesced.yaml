# A warp runs along a row of D: it shares one element of A and reads adjacent ones of B.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [32, 32, 32], thread: [1, 1]}
mapping: across
staging: none
copy: registers
vectors: none
swizzle: none
stages: 1
fragments: 1
loaders: 0
dispatch: false
