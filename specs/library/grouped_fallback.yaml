# Takes every valid problem with groups, slowly. It also brings an expert layer's other launches.
family: simt
dtype: any
layout: any
tile: {block: [32, 32, 8], warp: [4, 32], thread: [2, 2]}
variants:
  - name: rows
    grouped: rows
    scales: block
    variants: &gates [{name: plain, epilogue: any}, {name: gated, epilogue: any_gated}]
  - {name: k, grouped: k, scales: line, variants: *gates}
