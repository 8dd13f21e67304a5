# Any kernel on AMD Instinct. base/gpu has the parameters and the stages up to the launch.
version: 1
extends: base/gpu
target: amd

let:
  subgroup: 64
  enough_items: arch.compute_units * 1024

stages:
  - name: llvm
    help: takes the gpu.func of loops, and leaves LLVM IR
    passes:
      - lh-amd-loop-kernels
      - canonicalize
      - {pass: "lh-lower-math{keep=exp2,maximumf,minimumf,bf16}", within: gpu.module}
      - cse
      - convert-scf-to-cf
      - {pass: "convert-amdgpu-to-rocdl{chipset=${arch.chip}}", within: gpu.module}
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: "convert-arith-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - {pass: "convert-index-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - {pass: "convert-ub-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - convert-cf-to-llvm{index-bitwidth=${index_bits}}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: isa
    help: takes LLVM IR, and leaves the machine code, which is linked to a code object
    translate: isa
