# The values for the holes of gemm.mlir. It needs no stage: lh lowers a gpu.module by itself.
version: 1
target: xe
accepts: program
params:
  grid: {default: [2, 2], help: the subgroups of a workgroup, show: true}
  sg_tile: {default: [16, 32], help: what one subgroup computes, show: true}
  k_tile: {default: 32, help: depth of one step of the K loop, show: true}
let:
  rows: grid[0] * sg_tile[0]
  columns: grid[1] * sg_tile[1]
