# Attention on x86-64, in f32: each task takes one tile of queries through all the keys.
version: 1
extends: base/attention
target: cpu

let:
  tiles_at_once: threads
  lanes: arch.vector_bytes / 4
  vector_registers: "arch.vector_bytes >= 64 ? 32 : 16"
  head: max(kernel.head_dim, kernel.value_dim)
  padded_by_two: round_up(kernel.queries, 2 * lanes)
  padded_by_four: round_up(kernel.queries, 4 * lanes)

params:
  threads:
    help: the most threads to use; a kernel with fewer tasks uses fewer
    type: int
    default: arch.cores
    min: 1
    show: true
    shared: true
  q_tile:
    help: how many queries one task computes
    type: int
    default:
      - {when: kernel.queries <= lanes / 2, value: next_pow2(kernel.queries)}
      - {when: kernel.queries <= lanes, value: lanes}
      - {when: vector_registers == 16 || 16 * padded_by_four > 17 * padded_by_two, value: 2 * lanes}
      - {value: 4 * lanes}
    min: 1
    show: true
  kv_tile:
    help: how many keys one step of the loop takes
    type: int
    default:
      - {when: q_tile < lanes, value: 32}
      - {when: kernel.value_dim <= 64, value: 96}
      - {value: 48}
    min: 1
    show: true

rules:
  query-tile:
    holds: is_pow2(q_tile) && q_tile <= 4 * lanes
    else: q_tile is a power of two up to ${4 * lanes}, not ${q_tile}
  key-tile:
    holds: kv_tile % lanes == 0 && kv_tile <= 512
    else: kv_tile is a multiple of ${lanes} up to 512, not ${kv_tile}
  head-size:
    holds: head <= 512
    else: a task keeps its tile on the stack, so a head has at most 512 columns, not ${head}
  thread-count:
    holds: threads <= 4096
    else: threads is ${threads}, and at most 4096

stages:
  - name: kernels
    help: takes linalg, and leaves a gpu.func of vector code that runs one tile, one that joins splits, and their launches
    passes:
      - lh-cpu-attention{queries=${q_tile} keys=${kv_tile} splits=${splits} lanes=${lanes} registers=${vector_registers}}
      - lh-cpu-threads{count=${threads}}
      - lower-affine
      - canonicalize
      - cse

  - name: llvm
    help: the same kernels as LLVM IR
    passes:
      - lh-cpu-loop-kernels
      - {pass: lh-lower-math, within: gpu.module}
      - convert-scf-to-cf
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: convert-to-llvm, within: gpu.module}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: asm
    help: the machine code
    translate: asm
