# The kernels whose main loops are counted in docs/figures.md.
version: 1
schedule: xegpu
arch: b580
cases:
  - {name: f16, workload: {sizes: [4096, 4096, 4096]}}
  - {name: f16-transposed-b, workload: {sizes: [4096, 4096, 4096], transpose_b: true}}
  - {name: f16-4000, workload: {sizes: [4000, 4000, 4000]}}
  - {name: f16-128, workload: {sizes: [128, 4096, 4096]}}
  - {name: f16-32, workload: {sizes: [32, 4096, 4096]}}
  - {name: f16-8, workload: {sizes: [8, 4096, 14336]}}
  - {name: f16-1, workload: {sizes: [1, 4096, 14336]}}
  - {name: i8, workload: {sizes: [4096, 4096, 4096], dtypes: [i8, i32]}}
  - {name: f8e4m3, workload: {sizes: [4096, 4096, 4096], dtypes: [f8e4m3, f32]}}
  - {name: f8e5m2, workload: {sizes: [4096, 4096, 4096], dtypes: [f8e5m2, f32]}}
  - {name: int4-2048, workload: {use: quantized_matmul, m: 2048, weights: int4, dtype: f16}}
  - {name: int4-128, workload: {use: quantized_matmul, m: 128, weights: int4, dtype: f16}}
  - {name: int4-16, workload: {use: quantized_matmul, m: 16, weights: int4, dtype: f16}}
  - {name: int4-1, workload: {use: quantized_matmul, m: 1, weights: int4, dtype: f16}}
  - {name: int4-2048-bf16, workload: {use: quantized_matmul, m: 2048, weights: int4, dtype: bf16}}
  - {name: int4-16-bf16, workload: {use: quantized_matmul, m: 16, weights: int4, dtype: bf16}}
  - {name: int8-2048, workload: {use: quantized_matmul, m: 2048, weights: int8, dtype: f16}}
  - {name: int8-16, workload: {use: quantized_matmul, m: 16, weights: int8, dtype: f16}}
  - {name: gated, workload: {use: gated_matmul}}
  - {name: grouped, workload: {use: grouped_matmul}}
  - {name: conv-56, workload: {use: conv2d}}
  - {name: conv-14, workload: {use: conv2d, height: 14, width: 14, channels: 256, filters: 256}}
