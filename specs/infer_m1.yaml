# One token through a 4096 x 4096 weight, with its bias and activation fused.
version: 1
dtype: bf16
shape: {m: 1, n: 4096, k: 4096}
epilogue: [bias, {leaky_relu: 0.1}]
