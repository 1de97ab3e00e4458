dtype: bf16
shape: {m: 1..16, n: 4096, k: 4096}
epilogue: [bias, silu]
