# Hundreds of rows and more, in every layout.
family: wgmma
dtype: bf16
cluster: [2, 1]
split_k: 1
epilogue: any
variants:
  - name: 128x256
    schedule: cooperative
    tile: {block: [128, 256, 64]}
    variants:
      dtype: [bf16, f16, {a: bf16, out: f32}, {a: f16, out: f32}]
      layout: &layouts [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
