# Tensor cores, by the instruction that every GPU from the A100 on has. The operands are now BF16.
family: mma
dtype: bf16
layout: {a: row, b: row}
tile: {block: [128, 128, 64], warp: [64, 64]}
swizzle: xor128
stages: 3
split_k: 1
dispatch: false
