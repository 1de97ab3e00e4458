# A is stored transposed, and every access moves 128 bits.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [64, 128, 8], thread: [8, 8]}
mapping: across
staging: shared
copy: registers
vectors: all
swizzle: none
stages: 1
fragments: 1
loaders: 0
dispatch: false
