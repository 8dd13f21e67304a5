# Twelve sizes in f32 and f64. 'lh-fetch baselines' gets mkl, onednn, blis and libxsmm too.
version: 1
schedule: cpu
sweep:
  grid:
    workload.dtypes: [[f32, f32], [f64, f64]]
    workload.sizes: [[18, 32, 96], [24, 64, 96], [24, 64, 512], [48, 64, 128], [192, 64, 128], [192, 128, 128],
                     [192, 256, 256], [384, 256, 256], [480, 512, 256], [1020, 1152, 1152], [1024, 1024, 1024],
                     [2304, 2304, 2560]]
measure: {cache: warm}
baselines: [openblas]
