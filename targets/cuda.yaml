# The schedule for each kind of kernel, where the one that a config names does not say.
kernels:
  contraction: cuda
  attention: cuda/attention
  rows: cuda/rows
  generic: cuda/generic
  program: cuda/program
