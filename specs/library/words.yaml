# A large operand whose rows are aligned only to 4 bytes, and which is read too seldom to repack.
family: wgmma
swap: true
dtype: {a: bf16, out: any}
schedule: cooperative
tile: 192x128x64
min_rows: 16
unaligned: words
reduce: launch
epilogue: any
variants:
  - name: bf16
    variants: &layouts
      layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
  - {name: f16, dtype: {a: f16}, variants: *layouts}
