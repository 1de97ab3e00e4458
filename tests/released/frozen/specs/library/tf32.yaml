# FP32 rounded to TF32, for calls with GEMMGEN_ALLOW_TF32.
family: mma
dtype: {a: f32, out: any}
compute: tf32
tile: {block: [128, 128, 32], warp: [64, 64]}
stages: 3
split_k: 1
epilogue: any
variants:
  layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
