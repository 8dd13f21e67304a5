# Shapes that no tile divides.
version: 1
schedule: cpu
sweep:
  grid:
    workload.dtypes: [[f32, f32], [f64, f64]]
    workload.sizes: [[7, 13, 36], [23, 37, 61], [67, 91, 203], [101, 203, 157], [257, 129, 511], [13, 1001, 1003],
                     [1003, 19, 997], [509, 773, 331], [1001, 1003, 1007]]
measure: {cache: warm}
baselines: [openblas]
