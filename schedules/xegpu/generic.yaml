# Any kernel on Xe. base/gpu has the parameters and the stages up to the launch.
version: 1
extends: base/gpu
target: xe

let:
  subgroup: 16
  enough_items: arch.xe_cores * arch.subgroups_per_core * subgroup
  # A norm's weights are a small part of the traffic only if a team keeps them for many rows.
  keeps_weights: kernel.has_weights && kernel.along && rounds <= unroll && rounds * lanes <= 40
  usual_repeat: "keeps_weights ? min(max(4 * row_items / enough_items, 1), 16) : 1"

stages:
  - name: llvm
    help: takes the gpu.func of loops, and leaves LLVM IR
    passes:
      - lh-xe-loop-kernels
      - canonicalize
      - {pass: "lh-lower-math{keep=exp,exp2,log,log2}", within: gpu.module}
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

  - name: spirv
    help: takes LLVM IR, and leaves the module that the driver builds
    translate: spirv

  - name: isa
    help: takes SPIR-V, and leaves machine code; it needs Intel's offline compiler, and a run does without it
    translate: isa
