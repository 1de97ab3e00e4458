# FP32 on the FMA units, with an 8 x 8 tile of sums in each thread's registers.
family: simt
dtype: f32
layout: {a: row, b: row}
tile: {block: [128, 128, 8], warp: [32, 64], thread: [8, 8]}
copy: convert
swizzle: pad
stages: 2
epilogue: any
