# Gated, quantized and grouped products and convolutions of real models. The products in bf16 are
# what the quantized ones are set against. Run it with beside_pytorch.py.
version: 1
schedule: cuda
baselines: [cublaslt, cudnn]
measure: {min_samples: 20, max_time_s: 0.1}
cases:
  - {name: gated-16, workload: {use: gated_matmul, m: 16}}
  - {name: gated-2048, workload: {use: gated_matmul, m: 2048}}
  - {name: int4-1, workload: {use: quantized_matmul, m: 1}}
  - {name: int4-16, workload: {use: quantized_matmul, m: 16}}
  - {name: int4-128, workload: {use: quantized_matmul, m: 128}}
  - {name: int4-2048, workload: {use: quantized_matmul, m: 2048}}
  - {name: bf16-1, workload: {<<: &plain {use: matmul, n: 14336, k: 4096, dtypes: [bf16, bf16], transpose_b: true}, m: 1}}
  - {name: bf16-16, workload: {<<: *plain, m: 16}}
  - {name: bf16-128, workload: {<<: *plain, m: 128}}
  - {name: bf16-2048, workload: {<<: *plain, m: 2048}}
  - {name: grouped-8, workload: {use: grouped_matmul}}
  - {name: grouped-128, workload: {use: grouped_matmul, m: 2048, n: 1536, k: 2048, groups: 128}}
  - {name: conv-56, workload: {use: conv2d}}
  - {name: conv-14, workload: {use: conv2d, height: 14, width: 14, channels: 256, filters: 256}}
  - {name: conv-stride, workload: {use: conv2d, channels: 128, filters: 128, stride: 2}}
  - {name: conv-128, workload: {use: conv2d, batch: 2, height: 128, width: 128, channels: 320, filters: 320}}
  - {name: conv-stem, workload: {<<: &image {use: conv2d, batch: 32, height: 224, width: 224, channels: 3}, filters: 64, kernel: 7, stride: 2, padding: 3}}
  - {name: conv-patches, workload: {<<: *image, filters: 768, kernel: 16, stride: 16, padding: 0}}
