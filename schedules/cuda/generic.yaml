# Any kernel on Hopper. base/gpu has the parameters and the stages up to the launch.
version: 1
extends: base/gpu
target: cuda

let:
  subgroup: 32
  enough_items: arch.sms * 1024

stages:
  - name: llvm
    passes:
      - lh-cuda-loop-kernels
      - canonicalize
      - {pass: "lh-lower-math{keep=exp2,maximumf,minimumf,bf16}", within: gpu.module}
      - cse
      - convert-scf-to-cf
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: "convert-arith-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - {pass: "convert-index-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - {pass: "convert-ub-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - convert-cf-to-llvm{index-bitwidth=${index_bits}}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: ptx
    translate: ptx
