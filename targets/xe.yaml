# The schedule for each kind of kernel, where the one that a config names does not say.
kernels:
  contraction: xegpu
  attention: xegpu/attention
  rows: xegpu/rows
  generic: xegpu/generic
  program: xegpu/program
# For a step that does not set the option itself. LLVM 22 generates invalid SPIR-V of most products
# when it optimises, so lh takes the bitcode and generates the code itself.
default_options:
  gpu-lower-to-xevm-pipeline: binary-format=llvm
  gpu-module-to-binary: format=llvm
