# The schedule for each kind of kernel, where the one that a config names does not say.
kernels:
  contraction: amdgpu
  attention: amdgpu/attention
  rows: amdgpu/rows
  generic: amdgpu/generic
  program: amdgpu/program
