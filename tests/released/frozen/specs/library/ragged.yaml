# Sizes just past a whole number of the largest tiles, where a strip costs less than another wave.
family: wgmma
dtype: bf16
schedule: cooperative
tile: {block: [128, 256, 64]}
cluster: [2, 1]
split_k: 1
edges: auto
epilogue: any
variants: {dtype: [bf16, f16]}
