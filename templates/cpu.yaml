# A sweep. Parameters that it does not name are chosen for each shape.
version: 1
workload:
  sizes: [512, 1024, 1024] # m, n, k
  dtypes: [f32, f32] # inputs, output
  post_ops: [] # such as [bias, relu]
schedule: cpu
sweep:
  grid:
    workload.m: [32, 512]
    k_tile: [64, 256, 512]
    pack_a: [false, true]
  search: {strategy: exhaustive} # or random or model, with a budget
measure: {cache: warm, max_time_s: 0.5}
baselines: [] # such as [openblas, mkl]
