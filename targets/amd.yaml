# The schedule for each kind of kernel, where the one that a config names does not say.
kernels:
  contraction: amdgpu
  attention: amdgpu/attention
  rows: amdgpu/rows
  generic: amdgpu/generic
  program: amdgpu/program

# The libraries that a config's `baselines` may name.
baselines: [hipblaslt]

# The figures of a kernel that `lh compare --metric` takes, and which way is better.
metrics:
  instructions_per_mflop: less
  lds_bytes_per_mflop: less
  global_bytes_per_mflop: less
  spill_bytes: less
  registers: less
  scalar_registers: less
  lds_bytes: less
  occupancy: more
  bank_conflicts: less

# What `lh gen --tests` covers.
tested_types:
  - {in: f16, out: f32}
  - {in: bf16, out: bf16}
  - {in: f32, out: f32}
  - {in: f64, out: f64}
  - {in: i8, out: i32}
  - {in: f8e4m3, out: f32}
  - {in: f8e5m2, out: f16}
  - {in: f8e4m3fnuz, out: f32}
