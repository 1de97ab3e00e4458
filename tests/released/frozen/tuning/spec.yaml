dtype: bf16
shape: 1024x1024x1024
family: wgmma
schedule: cooperative
tile: {block: 128x64x64, warp: 64x64}
cluster: 1x1
split_k: 1
swizzle: xor128
group: 8
