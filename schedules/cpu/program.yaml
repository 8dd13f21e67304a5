# A whole program on the CPU, as one task on one thread. Whatever is not lowered yet becomes plain
# loops. A schedule that accepts `program` and has no `translate` ends with these stages.
version: 1
target: cpu
accepts: program

stages:
  - name: initial
    help: the module as it was written

  - name: plain-loops
    help: takes tensors, linalg and large vectors, and leaves loops on memrefs
    passes: [lh-cpu-bufferize-program, convert-linalg-to-loops, scf-forall-to-for]

  - name: llvm
    help: takes that, and leaves LLVM IR
    passes:
      - {pass: lower-vector-multi-reduction, within: func.func}
      - convert-vector-to-scf{full-unroll}
      - expand-strided-metadata
      - lower-affine
      - {pass: lh-lower-math, within: func.func}
      - convert-scf-to-cf
      - convert-vector-to-llvm{vector-contract-lowering=outerproduct}
      - convert-math-to-llvm
    translate: llvm

  - name: asm
    help: takes LLVM IR, and leaves a shared object
    translate: asm
