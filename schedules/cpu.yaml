# GEMM on x86-64: cache tiles shared among threads, packing, and register tiles of multiply-adds.
# docs/schedules.md describes the format, and docs/cpu.md these parameters.
version: 1
extends: tiles
target: cpu

let:
  sum_bytes: bytes(dtypes.acc)
  lanes: arch.vector_bytes / sum_bytes
  widens: dtypes.a != dtypes.acc

params:
  threads:
    help: the most threads; a problem with fewer tiles uses fewer
    type: int
    default: arch.cores
    min: 1
    show: true
  reg_tile:
    help: the part of the result whose sums stay in registers
    type: [int, int]
    default: [6, 2 * lanes]
    min: 1
    show: true
  wg_tile:
    help: the part of the result that one thread computes at a time
    type: [int, int]
    default: ["round_up(m, reg_tile[0])", "round_up(min(n, 256), reg_tile[1])"]
    min: 1
    show: true
  k_tile:
    help: depth of the part of b that stays in the cache
    type: int
    default: 256
    min: 1
    show: true
  pack_a:
    help: copy each register tile's rows of a to scratch first, widened
    type: bool
    default: widens || transpose_a
  pack_b:
    help: copy each step's part of b to scratch first, widened and in the order of use
    type: bool
    default: true
  k_unroll:
    help: steps along K in one trip of the innermost loop
    type: int
    default: 4
    min: 1
  prefetch_a: {help: prefetch the next rows of a, type: bool, default: false}
  prefetch_b: {help: prefetch the next step's part of b, type: bool, default: false}
  prefetch_out: {help: prefetch a register tile's output before its K loop, type: bool, default: false}
  ukernel:
    help: a micro-kernel for the K loop of full register tiles, or none
    type: ukernel
    default: none

rules:
  input-types:
    holds: dtypes.a == dtypes.b && dtypes.a != i32
    else: this schedule multiplies two matrices of the same float type or of i8, not ${dtypes.a} by ${dtypes.b}
  accumulator-type:
    holds: "dtypes.acc in (dtypes.a == i8 ? [i32] : dtypes.a == f64 ? [f64] : [f32, f64])"
    else: this schedule sums i8 in i32, and floats in f32 or f64 but no narrower than they are, not ${dtypes.a} in ${dtypes.acc}
  output-type:
    holds: "dtypes.out in (dtypes.acc == i32 ? [i32, i8, f32] : dtypes.acc == f64 ? [f64, f32] : [f64, f32, f16, bf16])"
    else: this schedule does not write sums of ${dtypes.acc} as ${dtypes.out}
  integer-post-ops:
    holds: dtypes.acc != i32 || !needs_floats(post_ops)
    else: integers take only bias, residual, mul, relu and a whole scale, not all of ${post_ops}
  coordinate-range:
    holds: m <= 1e9 && n <= 1e9 && k <= 1e9 && batch <= 1e9 && 1.0 * ceil_div(m, wg_tile[0]) * ceil_div(n, wg_tile[1]) <= 4e9
    else: sizes and tile numbers are 32-bit, so a size is at most 1e9; the sizes are ${sizes} and the tile ${wg_tile}
  whole-registers:
    holds: reg_tile[1] % lanes == 0
    else: a register holds ${lanes} sums, and the register tile ${reg_tile} is no whole number of them wide
  unrolled-size:
    holds: 1.0 * reg_tile[0] * reg_tile[1] / lanes <= 128 && k_unroll <= 32
    else: a register tile is at most 128 registers and k_unroll at most 32; they are ${reg_tile} and ${k_unroll}
  registers-fill-tile:
    holds: wg_tile[0] % reg_tile[0] == 0 && wg_tile[1] % reg_tile[1] == 0
    else: the tile ${wg_tile} must be a whole number of register tiles ${reg_tile}
  tile-size:
    holds: max(wg_tile) <= 4194304 && k_tile <= 4194304 && threads <= 4096
    else: a tile's side is at most 4194304 and threads at most 4096; they are ${wg_tile}, ${k_tile} and ${threads}
  transposed-b-is-packed:
    holds: pack_b || !transpose_b
    else: a register takes neighbours along n, which a transposed b has only after packing; leave pack_b to its default
  ukernel-fits:
    holds: ukernel == 'none' || ukernel_key('cpu', dtypes.acc, reg_tile) in ukernel_keys(ukernel) && (!widens || pack_a && pack_b)
    else: the micro-kernel is for ${ukernel_keys(ukernel)}, on operands of that type or packed to it, and this is ${ukernel_key('cpu', dtypes.acc, reg_tile)}

stages:
  - name: register-tiles
    passes: ["lh-cpu-register-tiles{tile=${reg_tile}}"]

  - name: prefetch
    passes: ["lh-cpu-prefetch{a=${prefetch_a} b=${prefetch_b} out=${prefetch_out}}"]

  - name: packed
    passes:
      - {pass: "lh-cpu-pack{operand=a lanes=${lanes}}", when: pack_a}
      - {pass: "lh-cpu-pack{operand=b lanes=${lanes}}", when: pack_b}

  - name: peeled
    passes: [lh-cpu-split-edges, lower-affine]

  - name: threads
    passes:
      - lh-outline-kernels
      - lh-cpu-threads{count=${threads}}

  - name: ukernel
    when: ukernel != 'none'
    passes: ["lh-cpu-ukernel{file={${ukernel_file(ukernel)}}}"]

  - name: registers
    steps:
      - canonicalize
      - lh-cpu-registers{lanes=${lanes}}
      - canonicalize
      - when: k_unroll > 1
        transform: |
          %loops = transform.structured.match attributes {lh.loop = "depth"} in %root : (!transform.any_op) -> !transform.any_op
          transform.foreach %loops : !transform.any_op {
          ^bb0(%loop: !transform.any_op):
            transform.loop.unroll %loop {factor = ${k_unroll}} : !transform.any_op
          }
      - cse

  - name: llvm
    passes:
      - lh-widen-float8
      - lh-approximate-math # of f32; f64 calls the C library
      - convert-math-to-libm
      - arith-expand{include-bf16}
      - {pass: expand-strided-metadata, within: gpu.module}
      - {pass: lower-affine, within: gpu.module}
      - convert-scf-to-cf
      - {pass: "convert-vector-to-llvm{vector-contract-lowering=outerproduct}", within: gpu.module}
      - {pass: convert-to-llvm, within: gpu.module}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: asm
    translate: asm
