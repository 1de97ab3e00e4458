# FP8 on Hopper. Each launch settles the tile's height, the cluster, the
# slices of K and the stages. A name has the tallest tile.
family: wgmma
swap: true
dtype: {a: e4m3, out: bf16}
scales: line
schedule: cooperative
reduce: cluster
epilogue: any
variants:
  - name: 64x64
    tile: 64x64x128
    min_rows: 8
    variants: &outputs [{name: bf16}, {name: f16, dtype: {out: f16}}]
  - {name: 96x128, tile: 96x128x128, min_rows: 8, variants: *outputs}
  - {name: 192x128, tile: 192x128x128, min_rows: 104, variants: *outputs}
  - {name: 128x192, tile: 128x192x128, min_rows: 64, variants: *outputs}
  - {name: 64x64_block, tile: 64x64x128, min_rows: 8, scales: block, variants: *outputs}
  - {name: 128x128_block, tile: 128x128x128, min_rows: 8, scales: block, variants: *outputs}
