# 16-bit products on Hopper. Each launch settles the tile's height, the cluster, the slices of K and the
# stages, so a few kernels fit every shape. A name has the tallest tile.
family: wgmma
swap: auto
dtype: {a: bf16, out: any}
schedule: cooperative
min_rows: 8
epilogue: any
variants:
  - name: 128x64
    tile: 128x64x64
    variants: &all
      - name: bf16
        variants: &layouts
          - {name: row_col}
          - {name: row_row, swap: true, layout: {b: row}}
          - {name: col_row, layout: {a: col, b: row}}
          - {name: col_col, swap: true, layout: {a: col}}
      - {name: f16, dtype: {a: f16}, variants: *layouts}
  - name: 128x64_deep
    tile: 128x64x128
    reduce: cluster
    variants: &linear [{name: bf16_row_col}, {name: f16_row_col, dtype: {a: f16}}]
  - {name: 64x128, tile: 64x128x64, reduce: cluster, variants: *linear}
  - {name: 256x128, tile: 256x128x64, min_rows: 32, variants: *linear}
  - {name: 192x192, tile: 192x192x64, min_rows: 24, reduce: cluster, variants: *all}
  - {name: 192x128_pingpong, tile: 192x128x64, min_rows: 72, schedule: pingpong, variants: *all}
