# A language model's projection, from one token to a long prompt.
version: 1
workload: {n: 4096, k: 4096, dtypes: [f32, f32]}
schedule: cpu
sweep:
  grid:
    workload.m: [1, 8, 16, 32, 128, 1024]
measure: {cache: warm}
baselines: [openblas]
