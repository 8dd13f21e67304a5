# Tunes one product on an AMD Instinct GPU. 'lh plan amdgpu_sweep' shows the space without compiling it.
version: 1
workload: {use: matmul, sizes: [2048, 4096, 4096], dtypes: [f16, f32], transpose_b: true}
schedule: amdgpu
baselines: [hipblaslt]
sweep:
  grid:
    wg_tile: [[128, 128], [128, 256], [256, 128], [256, 256]]
    k_tile: [32, 64]
    ping_pong: [false, true]
    direct_loads: [false, true]
    chiplets: [1, 8]
  search: {strategy: model, budget: 40}
