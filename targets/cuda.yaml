# The schedule for each kind of kernel, where the one that a config names does not say.
kernels:
  contraction: cuda
  attention: cuda/attention
  rows: cuda/rows
  generic: cuda/generic
  program: cuda/program

# The libraries that a config's `baselines` may name.
baselines: [cublaslt, cudnn]

# What `lh gen --tests` covers.
tested_types:
  - {in: f16, out: f32}
  - {in: bf16, out: bf16}
  - {in: f8e4m3, out: f32}
  - {in: f8e5m2, out: f16}
