# Shapes that nobody tuned, in every layout. A sweep of random problems picked these tiles. Rows that
# are not 128-byte aligned cost L2 twice as much, so many share their loads in wide clusters.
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
    variants: &all
      dtype: [bf16, f16]
      layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
  - {name: 64x64_split, tile: {block: [64, 64, 128]}, split_k: auto, variants: *all}
  - name: 64x128_split
    tile: {block: [64, 128, 64]}
    split_k: auto
    variants: &rest # linear.yaml has the like for weights stored [N, K].
      dtype: [bf16, f16]
      layout: [{a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
  - {name: 64x128_2x2, tile: {block: [64, 128, 64]}, schedule: pingpong, cluster: [2, 2], variants: *rest}
  - {name: 64x128_4x1, tile: {block: [64, 128, 64]}, schedule: pingpong, cluster: [4, 1], variants: *rest}
  - {name: 128x128, tile: {block: [128, 128, 64]}, schedule: pingpong, cluster: [2, 2], variants: *all}
  - {name: 128x192, tile: {block: [128, 192, 64]}, cluster: [2, 1], variants: *rest}
  - {name: 192x128, tile: {block: [192, 128, 64], warp: [64, 128]}, cluster: [1, 2], split_k: auto, variants: *all}
  - {name: 192x192, tile: {block: [192, 192, 64], warp: [64, 192]}, cluster: [2, 1], variants: *all}
