# Quantised weights on Hopper. They reach wgmma through registers. The largest tiles have one height,
# as with more ptxas would serialise their products.
family: wgmma
dtype: {a: bf16, out: any}
schedule: cooperative
reduce: cluster
epilogue: any
variants:
  - name: 16x128
    tile: 16x128x256
    min_rows: 8
    variants: &usual
      - {name: bf16_int4, dtype: {b: int4}}
      - {name: f16_int4, dtype: {a: f16, b: int4}}
      - {name: bf16_mxfp4, dtype: {b: mxfp4}}
  - {name: 16x256, tile: {block: [16, 256, 256], warp: [16, 64]}, min_rows: 8, variants: *usual}
  - {name: 64x128, tile: 64x128x256, min_rows: 32, variants: *usual}
  - name: 128x128
    tile: 128x128x128
    min_rows: 104
    variants:
      - {name: bf16_int4, dtype: {b: int4}, scale_span: 32}
      - {name: f16_int4, dtype: {a: f16, b: int4}, scale_span: 32}
      - {name: bf16_mxfp4, dtype: {b: mxfp4}}
      - {name: bf16_int4_gated, dtype: {b: int4}, epilogue: any_gated, tile: 128x256x64, min_rows: 128}
      - {name: f16_int4_gated, dtype: {a: f16, b: int4}, epilogue: any_gated, tile: 128x256x64, min_rows: 128}
  - name: 128x128_span128
    tile: 128x128x128
    min_rows: 104
    variants: &int4 [{name: bf16_int4, dtype: {b: int4}}, {name: f16_int4, dtype: {a: f16, b: int4}}]
  - {name: 128x256, tile: 128x256x128, variants: *int4}
  - {name: 192x128, tile: 192x128x64, variants: *usual}
  - {name: 256x128, tile: 256x128x64, variants: *usual}
  - name: 192x128
    tile: 192x128x64
    scales: line
    variants: &bytes
      - {name: bf16_e4m3, dtype: {b: e4m3}}
      - {name: f16_e4m3, dtype: {a: f16, b: e4m3}}
      - {name: bf16_i8, dtype: {b: i8}}
      - {name: f16_i8, dtype: {a: f16, b: i8}}
  - {name: 16x128, tile: 16x128x128, min_rows: 8, scales: line, variants: *bytes}
  - {name: 64x128, tile: 64x128x128, min_rows: 48, scales: line, variants: *bytes}
  - {name: 128x128, tile: 128x128x128, scales: line, variants: *bytes}
