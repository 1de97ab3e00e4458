# The fastest of 4 candidates that gemmlab tune screened at 1024x1024x1024, batch 1, beta 0.
# It took 6.07 us, and cuBLAS 6.06 us: a ratio of 0.998.
version: 1
name: spec
family: wgmma
dtype: {a: bf16, b: bf16, out: bf16}
layout: {a: row, b: col}
shape: {m: 1024, n: 1024, k: 1024}
tile:
  block: [128, 64, 64]
  warp: [64, 64]
schedule: cooperative
cluster: [1, 1]
split_k: 1
reduce: auto
swizzle: xor128
stages: 5
edges: mask
group: 8
tuned_on: "NVIDIA H100 80GB HBM3"
