# Few rows, in every layout. The rings are small, so that several blocks share an SM. That suits a
# short K, and rows that are not aligned.
family: decode
dtype: {a: bf16, out: any}
split_k: auto
epilogue: any
variants:
  - name: 16x64
    tile: {block: [16, 64, 128], warp: [16, 16, 64]}
    stages: 3
    variants: &all
      - name: bf16
        variants: &layouts
          layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
      - {name: f16, dtype: {a: f16}, variants: *layouts}
  - {name: 16x128, tile: {block: [16, 128, 64], warp: [16, 16, 64]}, stages: 4, variants: *all}
