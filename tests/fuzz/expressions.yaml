dtype: bf16
tile: 64x64x64
inputs: {g: column, r: row, m: matrix}
epilogue:
  - expr: "t = pow(abs(x), 1.5) * g; u = erf(t) - rsqrt(t + 1); where(u <= r, sin(u), cos(t));"
  - gate_expr: "big = x != 0; clamp(x, -7, 7) * sigmoid(1.702 * x) * (up + big) + (m > 2)"
