# The schedule for each kind of kernel, where the one that a config names does not say.
kernels:
  contraction: xegpu
  attention: xegpu/attention
  rows: xegpu/rows
  generic: xegpu/generic
  program: xegpu/program
# For a step that does not set the option itself. LLVM 22 generates invalid SPIR-V of most products
# when it optimises, so lh takes the bitcode and generates the code itself.
default_options:
  gpu-lower-to-xevm-pipeline: binary-format=llvm
  gpu-module-to-binary: format=llvm

# The libraries that a config's `baselines` may name.
baselines: [onednn]

# The figures of a kernel that `lh compare --metric` takes, and which way is better.
metrics:
  instructions_per_dpas: less
  spill_bytes: less
  registers: less

# What `lh gen --tests` covers.
tested_types:
  - {in: f16, out: f32}
  - {in: bf16, out: bf16}
  - {in: i8, out: i32}
  - {in: f8e4m3, out: f32}
  - {in: f8e5m2, out: f16}
