# Large products on the tensor cores of any GPU from the A100 on.
family: mma
dtype: {a: bf16, out: any}
tile: {block: [128, 128, 64], warp: [64, 64]}
stages: 3
split_k: 1
epilogue: any
variants:
  - name: bf16
    variants: &layouts
      layout: [{a: row, b: col}, {a: row, b: row}, {a: col, b: row}, {a: col, b: col}]
  - {name: f16, dtype: {a: f16}, variants: *layouts}
  - name: gated
    epilogue: any_gated
    variants: [{name: bf16, variants: *layouts}, {name: f16, dtype: {a: f16}, variants: *layouts}]
