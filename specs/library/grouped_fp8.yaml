# Many rows to a group in FP8, on Hopper.
family: wgmma
grouped: rows
dtype: {a: e4m3, out: bf16}
scales: block
schedule: cooperative
variants:
  - {name: 128x256, tile: {block: [128, 256, 128]}, epilogue: any}
  - {name: 128x192, tile: {block: [128, 192, 128]}, stages: 4, epilogue: any}
  - {name: gated, tile: {block: [128, 128, 128]}, epilogue: any_gated}
  - {name: 128x192_gated, tile: {block: [128, 192, 128]}, epilogue: any_gated}
  - {name: 256x128_gated, tile: {block: [256, 128, 128], warp: [128, 128]}, epilogue: any_gated}
