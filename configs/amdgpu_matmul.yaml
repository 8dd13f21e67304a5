# Large products on an AMD Instinct GPU, beside hipBLASLt.
version: 1
workload: {use: matmul, sizes: [4096, 4096, 4096]}
schedule: amdgpu
baselines: [hipblaslt]
sweep:
  grid:
    # gfx942 has the first 8-bit float in hardware, and gfx950 the second.
    workload.dtypes: [[f16, f32], [bf16, f32], [f8e4m3fnuz, f32], [f8e4m3, f32]]
    workload.transpose_b: [true, false]
