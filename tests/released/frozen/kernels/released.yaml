dtype: bf16
epilogue: any
variants:
  - {name: wgmma, family: wgmma, tile: 64x64x64, cluster: 2x1, split_k: 1, edges: split}
  - {name: split, family: decode, tile: 16x32x128, split_k: 4, reduce: launch}
