# A sweep. Parameters that it does not name are chosen for each shape.
version: 1
workload:
  sizes: [512, 1024, 1024] # m, n, k
  dtypes: [f16, f32] # inputs, output
  post_ops: [] # such as [bias, relu]
schedule: amdgpu
sweep:
  grid:
    workload.m: [32, 512]
    wg_tile: [[64, 64], [128, 128], [128, 256]]
    ping_pong: [false, true]
  search: {strategy: exhaustive} # or random or model, with a budget
baselines: [] # such as [hipblaslt]
