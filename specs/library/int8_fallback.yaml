# Takes every valid INT8 problem, slowly, with 64-bit sums. It also brings the launch that quantises rows.
family: simt
dtype: {a: i8, out: any}
layout: any
scales: line
tile: {block: [32, 32, 8], warp: [4, 32], thread: [2, 2]}
variants:
  - {name: plain, epilogue: any}
  - {name: gated, epilogue: any_gated}
  - {name: rows, grouped: rows, epilogue: any}
