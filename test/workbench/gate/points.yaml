# The kernels whose figures manifest.json holds. No change may make those worse.
version: 1
schedule: xegpu
arch: b580
cases:
  - {name: square, workload: {sizes: [4096, 4096, 4096], dtypes: [f16, f32]}}
  - {name: linear, workload: {sizes: [2048, 4096, 4096], dtypes: bf16, transpose_b: true, post_ops: [bias, relu]}}
