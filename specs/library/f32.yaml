# Large FP32 products, as the ladder's last FP32 rung does them. The library leaves these out of its
# choice until `gemmlab verify` has passed on a GPU; launch them by name.
family: simt
dtype: f32
tile: {block: [128, 256, 16], warp: [64, 64], thread: [16, 8]}
stages: 3
epilogue: any
dispatch: false
variants:
  layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
