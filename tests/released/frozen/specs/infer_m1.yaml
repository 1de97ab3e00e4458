# One token through a 4096 x 4096 weight, with its bias and activation fused.
version: 1
family: decode
dtype: bf16
shape: {m: 1, n: 4096, k: 4096}
tile:
  block: [8, 32, 512] # 128 blocks, one for nearly every SM
  warp: [8, 32, 64] # 8 warps share out each K tile
split_k: 1
stages: 5 # 128 KB of weights in flight for each SM
epilogue: [bias, {leaky_relu: 0.1}]
