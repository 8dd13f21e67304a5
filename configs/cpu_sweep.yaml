# Cache tiles and packing around the defaults, searched by the model and then by the times.
version: 1
workload: {sizes: [512, 1536, 1024], dtypes: [f32, f32]}
schedule: cpu
sweep:
  grid:
    reg_tile: [[6, 16], [4, 32], [8, 48], [6, 64]]
    wg_tile: {from: [96, 192], to: [384, 768], times: 2}
    k_tile: {from: 64, to: 512, times: 2}
    pack_a: [false, true]
  search: {strategy: model, budget: 40}
measure: {cache: warm, max_time_s: 0.3}
