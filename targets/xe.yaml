# The schedule for each kind of kernel, where the one that a config names does not say.
kernels:
  contraction: xegpu
  attention: xegpu/attention
  rows: xegpu/rows
  generic: xegpu/generic
  program: xegpu/program
