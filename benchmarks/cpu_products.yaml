# Gated and quantized products, convolutions and a linear layer, in f32 on two threads. Run it with
# beside_pytorch.py.
version: 1
schedule: cpu
baselines: [onednn]
params: {threads: 2}
measure: {min_samples: 7, max_time_s: 0.1}
cases:
  - {name: gated-1, workload: {<<: &gated {use: gated_matmul, n: 8192, k: 2048, dtype: f32, constant: [gate, up]}, m: 1}}
  - {name: gated-16, workload: {<<: *gated, m: 16}}
  - {name: gated-512, workload: {<<: *gated, m: 512}}
  - {name: conv-56, workload: &conv {use: conv2d, batch: 1, dtype: f32, constant: [w]}}
  - {name: conv-14, workload: {<<: *conv, height: 14, width: 14, channels: 256, filters: 256}}
  - {name: conv-stride, workload: {<<: *conv, channels: 128, filters: 128, stride: 2}}
  - {name: conv-stem, workload: {<<: *conv, height: 224, width: 224, channels: 3, kernel: 7, stride: 2, padding: 3}}
  - {name: int4-1, workload: {use: quantized_matmul, m: 1, dtype: f32}}
  - {name: linear-1, workload: {sizes: [1, 8192, 2048], dtypes: f32, transpose_b: true, constant: [b]}}
