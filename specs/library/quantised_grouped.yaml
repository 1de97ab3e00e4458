# Experts in 4 bits: for a few rows to a group on any GPU, and for many on Hopper.
dtype: {a: bf16, out: any}
grouped: rows
epilogue: any
variants:
  - name: 8x32
    family: decode
    tile: {block: [8, 32, 512], warp: [8, 32, 128]}
    stages: 3
    variants: &weights [{name: bf16_int4, dtype: {b: int4}}, {name: bf16_mxfp4, dtype: {b: mxfp4}}]
  - {name: 96x128, family: wgmma, tile: 96x128x64, min_rows: 64, variants: *weights}
