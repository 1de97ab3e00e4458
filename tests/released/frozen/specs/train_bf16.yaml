# A training layer: many tokens through a 4096 x 4096 weight.
version: 1
arch: sm_90a
family: wgmma
dtype: bf16
layout: {a: row, b: col}
shape: {m: 2048..65536, n: 4096, k: 4096}
tile:
  block: [128, 256, 64]
  warp: [64, 256]
cluster: [2, 1]
swizzle: xor128
stages: 4
