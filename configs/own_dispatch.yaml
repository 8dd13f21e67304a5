# A user's own MLIR, compiled once and run at three sizes. --set schedule=cpu or cuda moves it.
version: 1
workload: {mlir: ../examples/dispatch.mlir}
schedule: xegpu
sweep:
  grid:
    workload.m: [1, 77, 1024]
