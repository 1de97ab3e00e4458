# Quantised weights under a few rows. A stage holds 16 KiB of weights, and a ring of six takes a Hopper SM.
family: decode
dtype: {a: bf16, out: any}
split_k: auto
stages: 6
epilogue: any
variants:
  - name: 8x32
    tile: {block: [8, 32, 1024], warp: [8, 32, 128]}
    variants:
      - {name: bf16_int4, dtype: {b: int4}}
      - {name: f16_int4, dtype: {a: f16, b: int4}}
      - {name: bf16_mxfp4, dtype: {b: mxfp4}}
  - name: 16x64
    tile: {block: [16, 64, 512], warp: [16, 32, 128]}
    variants:
      - {name: bf16_int4, dtype: {b: int4}}
      - {name: f16_int4, dtype: {a: f16, b: int4}}
      - {name: bf16_mxfp4, dtype: {b: mxfp4}}
      - {name: bf16_int4_gated, dtype: {b: int4}, epilogue: any_gated}
      - {name: f16_int4_gated, dtype: {a: f16, b: int4}, epilogue: any_gated}
      - {name: bf16_int4_32, dtype: {b: int4}, scale_span: 32, stages: 4}
      - {name: f16_int4_32, dtype: {a: f16, b: int4}, scale_span: 32, stages: 4}
  - name: 16x32
    tile: {block: [16, 32, 512], warp: [16, 32, 64]}
    scales: line
    variants:
      - {name: bf16_e4m3, dtype: {b: e4m3}}
      - {name: f16_e4m3, dtype: {a: f16, b: e4m3}}
      - {name: bf16_i8, dtype: {b: i8}}
      - {name: f16_i8, dtype: {a: f16, b: i8}}
