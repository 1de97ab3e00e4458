# Takes every valid problem with FP8 or scales, slowly.
family: simt
dtype: any
layout: any
scales: block
staging: none
tile: {block: [32, 32, 8], warp: [4, 32], thread: [2, 2]}
variants:
  - {name: plain, epilogue: any}
  - {name: gated, epilogue: any_gated}
