# FP32 rounded to TF32, for calls that allow it; and A and B of different types.
family: mma
dtype: any
compute: tf32
tile: {block: [128, 128, 32], warp: [64, 64]}
stages: 3
split_k: 1
variants:
  - {name: row_col, layout: {a: row, b: col}, epilogue: any}
  - {name: row_row, layout: {a: row, b: row}, epilogue: any}
  - {name: col_row, layout: {a: col, b: row}, epilogue: any}
  - {name: col_col, layout: {a: col, b: col}, epilogue: any}
  - name: gated
    epilogue: any_gated
    variants:
      layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
