# A sweep. Parameters that it does not name are chosen for each shape.
version: 1
workload:
  sizes: [512, 1024, 1024] # m, n, k
  dtypes: [f16, f32] # inputs, output
  post_ops: [] # such as [bias, relu]
schedule: xegpu
sweep:
  grid:
    workload.m: [32, 512]
    wg_tile: [[32, 128], [128, 128], [256, 256]]
    prefetch: [1, 2]
  search: {strategy: exhaustive} # or random or model, with a budget
baselines: [] # such as [onednn]
