# i8 and bf16 on a CPU, beside the one library here that multiplies them.
version: 1
schedule: cpu
params: {flush_subnormals: true}
sweep:
  grid:
    threads: [1, 2]
    workload.dtypes: [[i8, i32], [bf16, f32]]
    workload.sizes: [[48, 64, 128], [192, 256, 256], [509, 773, 331], [1024, 1024, 1024], [2304, 2304, 2560],
                     [1, 4096, 4096], [16, 4096, 4096], [128, 4096, 4096]]
measure: {cache: warm, max_time_s: 0.1, min_samples: 5}
baselines: [onednn]
