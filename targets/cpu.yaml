# The schedule for each kind of kernel, where the one that a config names does not say.
kernels:
  contraction: cpu
  rows: cpu/rows
  generic: cpu/generic
