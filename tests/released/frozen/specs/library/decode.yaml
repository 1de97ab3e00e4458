# 1 to 32 rows. Each ring takes more than half an SM, so the next kernel's block starts on an SM just
# as this one's leaves it, and with constant weights fills the gap between the two with its loads.
family: decode
dtype: {a: bf16, out: any}
split_k: auto
epilogue: any
variants:
  - name: 8x16
    tile: {block: [8, 16, 1024], warp: [8, 16, 128]}
    stages: 4
    variants: &dtypes [{name: bf16}, {name: f16, dtype: {a: f16}}]
  - {name: 8x32, tile: {block: [8, 32, 256], warp: [8, 32, 32]}, stages: 8, variants: *dtypes}
  - {name: 16x32, tile: {block: [16, 32, 512], warp: [16, 32, 64]}, stages: 4, variants: *dtypes}
  - {name: 16x48, tile: {block: [16, 48, 256], warp: [16, 48, 32]}, stages: 7, variants: *dtypes}
  - {name: 16x112, tile: {block: [16, 112, 128], warp: [16, 16, 128]}, stages: 7, variants: *dtypes}
  - {name: 32x48, tile: {block: [32, 48, 256], warp: [32, 48, 32]}, stages: 5, variants: *dtypes}
  - name: 16x64_row
    layout: {b: row}
    tile: {block: [16, 64, 256], warp: [16, 32, 64]}
    stages: 5
    variants: *dtypes
  - name: f32
    dtype: {a: f32}
    tile: {block: [8, 32, 256], warp: [8, 32, 32]}
    stages: 4
    variants: {layout: [{b: col}, {b: row}]}
