# Every kind of quantised weights on the tensor cores of any GPU, at any M, and with no scratch.
family: decode
dtype: {a: bf16, out: any}
tile: {block: [32, 64, 256], warp: [32, 16, 256]}
stages: 3
split_k: 1
variants:
  - name: plain
    epilogue: any
    variants: &weights
      - {name: bf16_int4, dtype: {b: int4}, scale_span: 32}
      - {name: f16_int4, dtype: {a: f16, b: int4}, scale_span: 32}
      - {name: bf16_mxfp4, dtype: {b: mxfp4}}
      - {name: bf16_e4m3, dtype: {b: e4m3}, scales: line, tile: &short {block: [32, 64, 128], warp: [32, 16, 128]}}
      - {name: f16_e4m3, dtype: {a: f16, b: e4m3}, scales: line, tile: *short}
      - {name: bf16_i8, dtype: {b: i8}, scales: line, tile: *short}
      - {name: f16_i8, dtype: {a: f16, b: i8}, scales: line, tile: *short}
  - {name: gated, epilogue: any_gated, variants: *weights}
  - {name: grouped, grouped: rows, epilogue: any, variants: *weights}
