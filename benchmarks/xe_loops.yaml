# The kernels whose main loops are counted in docs/figures.md.
version: 1
schedule: xegpu
arch: b580
cases:
  - {name: f16, workload: {sizes: [4096, 4096, 4096]}}
  - {name: f16-128, workload: {sizes: [128, 4096, 4096]}}
  - {name: f16-1, workload: {sizes: [1, 4096, 4096]}}
  - {name: f8e4m3, workload: {sizes: [4096, 4096, 4096], dtypes: [f8e4m3, f32]}}
  - {name: f8e5m2, workload: {sizes: [4096, 4096, 4096], dtypes: [f8e5m2, f32]}}
  - {name: int4-2048, workload: {use: quantized_matmul, m: 2048, dtype: f16}}
  - {name: int4-16, workload: {use: quantized_matmul, m: 16, dtype: f16}}
  - {name: int8-2048, workload: {use: quantized_matmul, m: 2048, weights: int8, dtype: f16}}
  - {name: gated, workload: {use: gated_matmul}}
  - {name: grouped, workload: {use: grouped_matmul}}
  - {name: conv-56, workload: {use: conv2d}}
  - {name: conv-14, workload: {use: conv2d, height: 14, width: 14, channels: 256, filters: 256}}
