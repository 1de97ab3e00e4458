# Tensor cores for what TMA cannot take: any alignment with no scratch, and GPUs other than Hopper.
# No warp splits K, so these also sum as the wgmma kernels do, which batch-invariant mode relies on.
family: decode
dtype: {a: bf16, out: any}
split_k: auto
epilogue: any
variants:
  - name: 64x64
    tile: {block: [64, 64, 64], warp: [32, 16, 64]}
    stages: 6
    variants:
      - name: bf16
        variants: &layouts
          layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
      - {name: f16, dtype: {a: f16}, variants: *layouts}
  - name: 16x32
    tile: {block: [16, 32, 256], warp: [8, 16, 256]}
    stages: 4
    variants: [{name: bf16}, {name: f16, dtype: {a: f16}}]
