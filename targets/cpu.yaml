# The schedule for each kind of kernel, where the one that a config names does not say.
kernels:
  contraction: cpu
  attention: cpu/attention
  rows: cpu/rows
  generic: cpu/generic
  program: cpu/program

# The libraries that a config's `baselines` may name.
baselines: [onednn, mkl, openblas, blis, libxsmm]

# What `lh gen --tests` covers.
tested_types:
  - {in: f64, out: f64}
  - {in: f32, out: f32}
  - {in: f16, out: f32}
  - {in: bf16, out: bf16}
  - {in: i8, out: i32}
  - {in: f8e4m3, out: f32}
  - {in: f8e5m2, out: f16}
