# FP8 on Hopper, with sums promoted to FP32 every 128 values of K. `line` kernels also take tensor
# scales, or none.
family: wgmma
dtype: {a: e4m3, out: bf16}
schedule: cooperative
tile: {block: [128, 128, 128]}
cluster: [2, 1]
split_k: 1
epilogue: any
variants:
  - name: 128x128
    variants:
      scales: [line, block]
      dtype:
        - {a: e4m3, out: bf16}
        - {a: e4m3, out: f16}
        - {a: e4m3, out: f32}
        - {a: e4m3, out: e4m3}
        - {a: e5m2, b: e4m3, out: bf16}
  - {name: 128x160_line, tile: {block: [128, 160, 128]}, scales: line}
  - {name: 128x160_block, tile: {block: [128, 160, 128]}, scales: block, cluster: [1, 1]}
  - {name: 128x96_block, tile: {block: [128, 96, 128]}, scales: block, cluster: [1, 1]}
  # The widest instruction that leaves room for partial sums. Four stages leave it for a tile's output.
  - name: 128x192
    tile: {block: [128, 192, 128]}
    stages: 4
    variants:
      - {name: line, scales: line}
      - {name: block, scales: block}
  # A warpgroup sums the halves of its columns in turn, so one set of partial sums serves both.
  - name: 128x256
    tile: {block: [128, 256, 128]}
    variants: {scales: [line, block]}
  # For an odd number of tiles along M. With scales for lines, the swapped kernels serve that.
  - {name: 128x128_1x2_block, scales: block, cluster: [1, 2]}
  - {name: 128x192_1x2_block, scales: block, cluster: [1, 2], tile: {block: [128, 192, 128]}, stages: 4}
  - {name: 128x256_1x2_block, scales: block, cluster: [1, 2], tile: {block: [128, 256, 128]}}
  - name: 128x64
    tile: {block: [128, 64, 128]}
    cluster: [1, 1]
    split_k: auto
    variants: {scales: [line, block]}
  - {name: 128x64_unsplit_block, tile: {block: [128, 64, 128]}, cluster: [1, 1], scales: block}
  - {name: 64x112_line, tile: {block: [64, 112, 128]}, cluster: [1, 1], scales: line}
  - name: 64x64
    tile: {block: [64, 64, 128], warp: [64, 32]}
    cluster: [1, 1]
    variants: {scales: [line, block]}
  - {name: gated, epilogue: any_gated, variants: {scales: [line, block]}}
  - name: fast
    tile: {block: [128, 256, 128]}
    compute: fast_fp8
    scales: line
    variants: {dtype: [{a: e4m3, out: bf16}, {a: e4m3, out: f32}]}
