# FP32 on the 16-bit tensor cores behind the range guard, for calls that allow it.
family: wgmma
dtype: f32
schedule: cooperative
tile: {block: [128, 256, 64]}
cluster: [2, 1]
split_k: 1
epilogue: any
variants:
  - name: f16
    compute: guarded_f16
    variants: &layouts
      layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
  - {name: bf16, compute: guarded_bf16, variants: *layouts}
