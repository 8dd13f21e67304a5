# The schedule for each kind of kernel, where the one that a config names does not say.
kernels:
  contraction: cpu
  attention: cpu/attention
  rows: cpu/rows
  generic: cpu/generic
  program: cpu/program
