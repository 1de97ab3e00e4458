# FP8 at few rows; and at any number where wgmma has no kernel, as on other GPUs.
family: decode
dtype: {a: e4m3, out: any}
split_k: auto
epilogue: any
variants:
  - name: 16x32
    tile: {block: [16, 32, 512], warp: [16, 16, 128]}
    stages: 4
    variants: &scales {scales: [line, block]}
  - {name: 16x112, tile: {block: [16, 112, 256], warp: [16, 16, 256]}, stages: 7, variants: *scales}
  - {name: gated, tile: {block: [16, 64, 256], warp: [16, 16, 256]}, stages: 4, epilogue: any_gated, variants: *scales}
  - name: 64x64
    tile: {block: [64, 64, 128], warp: [32, 16, 128]}
    stages: 6
    variants:
      - {name: e4m3, variants: *scales}
      - {name: e5m2, dtype: {a: e5m2}, scales: line}
