# A whole program on Xe, such as a hand-written kernel. A schedule that accepts `program` and has no
# `translate` gets these parameters too, and ends with these stages.
version: 1
target: xe
accepts: program

params:
  registers:
    help: the registers of a subgroup, 128 or 256
    type: int
    default: 128
  xegpu_level:
    help: the level at which the XeGPU ops are written, which is workgroup, subgroup, lane or detect
    type: string
    default: detect

rules:
  register-mode:
    holds: registers in [128, 256]
    else: a subgroup has 128 or 256 registers, not ${registers}
  known-level:
    holds: xegpu_level in ['detect', 'workgroup', 'subgroup', 'lane']
    else: xegpu_level is workgroup, subgroup, lane or detect, not ${xegpu_level}

stages:
  - name: initial
    help: the module as it was written

  - name: binary
    help: takes each gpu.module that is left, and leaves LLVM bitcode by upstream's gpu-lower-to-xevm-pipeline
    passes:
      - gpu-kernel-outlining
      - lh-xe-finish-program{level=${xegpu_level} registers=${registers}}

  - name: llvm
    help: takes the host function and its kernels, and leaves launches and LLVM IR
    translate: llvm

  - name: spirv
    help: takes LLVM IR, and leaves the module that the driver builds
    translate: spirv

  - name: isa
    help: takes SPIR-V, and leaves machine code; it needs Intel's offline compiler, and a run does without it
    translate: isa
