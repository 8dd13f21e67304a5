version: 1
workload: {mlir: gemm.mlir, reference: reference.mlir, sizes: [128, 128, 128]}
schedule: schedule.yaml
sweep:
  grid:
    sg_tile: [[16, 32], [32, 32]]
