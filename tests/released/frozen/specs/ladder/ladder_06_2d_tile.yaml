# An outer product in registers: 16 loads feed 64 FMAs.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [64, 128, 8], thread: [8, 8]}
mapping: across
staging: shared
copy: registers
vectors: none
swizzle: none
stages: 1
fragments: 1
loaders: 0
dispatch: false
