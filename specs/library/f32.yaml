# FP32 on the FMA units.
family: simt
dtype: f32
tile: {block: [128, 256, 8], warp: [64, 64], thread: [16, 8]}
stages: 4
fragments: 2
epilogue: any
variants:
  - {name: row_col, layout: {a: row, b: col}}
  - {name: row_row, layout: {a: row, b: row}}
  - {name: col_row, layout: {a: col, b: row}}
  - {name: col_col, layout: {a: col, b: col}}
  - name: 128x128
    tile: {block: [128, 128, 16], warp: [32, 64], thread: [8, 8]}
    stages: 3
    variants: {layout: [{a: row, b: col}, {a: row, b: row}]}
  # Where large tiles would leave SMs idle. These copy single words, which suits rows of any alignment.
  - name: 64x128
    tile: {block: [64, 128, 16], warp: [32, 64], thread: [8, 8]}
    stages: 3
    vectors: shared
    split_k: auto
    variants: &layouts
      layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
  - name: 96x64
    tile: {block: [96, 64, 16], warp: [48, 32], thread: [12, 4]}
    stages: 3
    vectors: shared
    split_k: auto
    variants: *layouts
  - name: 64x64
    tile: {block: [64, 64, 16], warp: [32, 32], thread: [8, 4]}
    stages: 3
    vectors: shared
    split_k: auto
    variants: *layouts
  - name: 32x32
    tile: {block: [32, 32, 16], warp: [16, 16], thread: [2, 4]}
    stages: 3
    vectors: shared
    split_k: auto
    variants: *layouts
  - name: 16x16
    tile: {block: [16, 16, 32], warp: [8, 16], thread: [2, 2]}
    stages: 3
    vectors: shared
    split_k: auto
    variants: *layouts
