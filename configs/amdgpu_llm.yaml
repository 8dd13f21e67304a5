# A layer of a language model on an AMD Instinct GPU, compiled once for any number of tokens.
version: 1
workload: {use: matmul, n: 4096, k: 4096, dtypes: [bf16, bf16], transpose_b: true, dynamic: [m]}
schedule: amdgpu
baselines: [hipblaslt]
sweep:
  grid:
    workload.m: [1, 16, 100, 512, 3000, 4096]
