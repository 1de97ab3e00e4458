# 16-bit operands with block scales, on Hopper.
family: wgmma
dtype: bf16
scales: block
schedule: cooperative
tile: {block: [128, 128, 64]}
cluster: [2, 1]
split_k: 1
epilogue: any
variants: {dtype: [bf16, f16]}
