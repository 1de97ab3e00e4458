# A seed for the spec fuzzer.
version: 1
name: seed
arch: [sm_80, sm_90a]
dtype: {a: &type bf16, b: *type, out: f32}
layout: {<<: {a: col}, b: row}
shape: {m: 1..64, n: 4096}
tile: {block: 16x64x128, warp: [16, 16, 64]}
split_k: auto
reduce: launch
dispatch: false
tuned_on: A GPU
inputs: {g: column, t: scalar}
epilogue: [bias, {clamp: [-6, 6]}, {expr: "max(x, 1e-3) * g - -t / silu(x)"}, swiglu, {scale: row}]
variants:
  - {name: one, stages: 3}
  - variants: {swizzle: [pad, xor64]}
