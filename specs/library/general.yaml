# Batches of small problems, whose tiles are over sooner than a swapped kernel can move on.
family: wgmma
dtype: bf16
schedule: cooperative
cluster: [1, 1]
split_k: 1
epilogue: any
variants:
  - name: 64x64
    tile: {block: [64, 64, 64]}
    stages: 5
    variants:
      dtype: [bf16, f16]
      layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
