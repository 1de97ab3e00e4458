dtype: f32
shape: {m: 4, n: 256, k: 4096}
epilogue: [relu]
