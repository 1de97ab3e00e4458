# Takes every valid problem: any types, layouts, alignment and named steps, on every GPU from the A100 on.
family: simt
dtype: any
layout: any
tile: {block: [64, 64, 8], warp: [16, 32], thread: [4, 4]}
swizzle: pad
stages: 2
variants:
  - {name: plain, epilogue: any}
  - {name: gated, epilogue: any_gated}
