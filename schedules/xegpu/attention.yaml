# Attention on Xe: block loads bring the keys and values, and DPAS makes both products.
version: 1
extends: base/gpu_attention
target: xe

let:
  subgroup: 16
  fits_matrix_engine: >-
    kernel.element_bytes == 2 && kernel.head_dim % 8 == 0 && kernel.value_dim % 8 == 0
    && min(kernel.head_dim, kernel.value_dim) >= 32 && kernel.keys <= most_block_rows
  most_block_rows: 16777212
  tiles_at_once: arch.xe_cores * arch.subgroups_per_core / 2 # with 256 registers
  # The sums and the queries stay in registers.
  kept_registers: q_tile * (ceil_div(kernel.value_dim, 16) + ceil_div(kernel.head_dim, 32))

params:
  q_tile:
    help: how many queries one subgroup computes
    type: int
    default:
      - {when: not matrix_engine, value: queries_of_teams}
      - {when: kernel.queries <= 2, value: 2}
      - {when: kernel.queries <= 4 || head > 128, value: 4}
      - {when: kernel.queries <= 8, value: 8}
      - {when: head <= 64 && kernel.plain, value: 16}
      - {value: 8}
    show: true
  kv_tile:
    help: how many keys one step of the loop takes
    type: int
    default:
      - {when: not matrix_engine, value: keys_of_teams}
      - {when: q_tile == 16 || head > 128 || !kernel.plain, value: 32}
      - {value: 64}
    show: true
  subgroups:
    help: how many subgroups a workgroup has; they find the same keys in their core's cache
    type: int
    default: "splits > 1 ? 1 : min(next_pow2(ceil_div(kernel.queries, q_tile)), 16)"
    show: true
  prefetch_blocks:
    help: how many steps ahead a workgroup prefetches the keys and values; 0 turns that off
    type: int
    default: 1
    min: 0

rules:
  query-tile:
    holds: "!matrix_engine || q_tile in [2, 4, 8, 16, 32]"
    else: q_tile is 2, 4, 8, 16 or 32, not ${q_tile}
  key-tile:
    holds: "!matrix_engine || kv_tile in [16, 32, 64, 128]"
    else: kv_tile is 16, 32, 64 or 128, not ${kv_tile}
  workgroup-size:
    holds: subgroups in [1, 2, 4, 8, 16, 32]
    else: a workgroup has 1, 2, 4, 8, 16 or 32 subgroups, not ${subgroups}
  registers:
    holds: "!matrix_engine || kept_registers + q_tile * kv_tile / 16 <= 232"
    else: the sums, queries and scores of a subgroup do not fit its 256 registers; lower q_tile or kv_tile

stages:
  - name: kernels
    help: takes linalg, and leaves a gpu.func of XeVM ops with a tile for each subgroup, one that joins splits, and their launches
    when: matrix_engine
    passes:
      - lh-xe-attention{queries=${q_tile} keys=${kv_tile} splits=${splits} subgroups=${subgroups} prefetch=${prefetch_blocks}}
      - lower-affine
      - canonicalize
      - cse

  - name: llvm
    help: the same kernels as LLVM IR, with OpenCL's builtins
    passes:
      - lh-xe-loop-kernels
      - lh-xe-xevm-to-calls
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
    help: the module that the driver builds
    translate: spirv

  - name: isa
    help: the machine code; it needs Intel's offline compiler, and a run does without it
    translate: isa
