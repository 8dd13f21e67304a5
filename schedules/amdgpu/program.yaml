# A whole program on AMD Instinct, such as a hand-written kernel. A schedule that accepts `program`
# and has no `translate` ends with these stages.
version: 1
target: amd
accepts: program

stages:
  - name: initial
    help: the module as it was written

  - name: llvm
    help: takes each gpu.module that is left, and leaves launches and LLVM IR
    passes:
      - {pass: convert-vector-to-scf, within: gpu.module}
      - {pass: expand-strided-metadata, within: gpu.module}
      - {pass: lower-affine, within: gpu.module}
      - {pass: "lh-lower-math{keep=exp2,maximumf,minimumf,bf16}", within: gpu.module}
      - {pass: convert-scf-to-cf, within: gpu.module}
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: "convert-gpu-to-rocdl{chipset=${arch.chip} runtime=HIP}", within: gpu.module}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: isa
    help: takes LLVM IR, and leaves the machine code, which is linked to a code object
    translate: isa
