# GEMM on x86-64: cache tiles shared among threads, packing, and register tiles of multiply-adds.
# docs/reference/schedules.md describes the format.
version: 1
extends: tiles
target: cpu

let:
  quantized: operands.form == 'quantized'
  windows: operands.form == 'windows'
  tap_step: 1 # packing gathers the taps side by side
  sum_bytes: bytes(dtypes.acc)
  lanes: arch.vector_bytes / sum_bytes
  whole_lines: arch.vector_bytes >= 64 # a register is a cache line
  widens: dtypes.a != dtypes.acc
  fills_registers: "arch.vector_bytes in [32, 64] && (whole_lines ? 'avx512bw' : 'avx2') in arch.features"
  sums_fours: "'avx512_vnni' in arch.dot_products || !whole_lines && 'avx_vnni' in arch.dot_products"
  groups:
    - {when: not fills_registers || sum_bytes != 4, value: [1]}
    - {when: dtypes.a == i8 && sums_fours, value: [1, 2, 4]}
    - {when: dtypes.a == i8, value: [1, 2]}
    - {when: dtypes.a == bf16 && flush_subnormals && 'avx512_bf16' in arch.dot_products, value: [1, 2]}
    - {value: [1]}
  has_amx: >-
    sum_bytes == 4 && (dtypes.a == i8 && 'amx_int8' in arch.dot_products ||
    dtypes.a == bf16 && flush_subnormals && 'amx_bf16' in arch.dot_products)
  prefers_amx: has_amx && !transpose_a && most.m >= 16 && n >= 16 && ukernel == 'none' && operands.form in ['plain', 'grouped']
  suits_amx: >-
    has_amx && !transpose_a && k_group * bytes(dtypes.a) == 4 && k_tile % (16 * k_group) == 0 &&
    reg_tile[0] in [16, 32] && reg_tile[1] in [16, 32]
  # Without AMX, pairs of bf16 are known to beat two multiply-adds only on AMD's cores.
  fast_group: "len(groups) == 1 || dtypes.a == bf16 && !has_amx && !(arch.tune in ['znver4', 'znver5']) ? 1 : max(groups)"
  best_group: "transpose_b || m * fast_group >= 16 ? fast_group : 1" # fewer rows do not pay for packing b
  l2_bytes: arch.l2_kib * 1024
  b_stays: 1.0 * k * n * sum_bytes / best_group <= l2_bytes / 2
  all_stays: 1.0 * (m * k + k * n + m * n) * sum_bytes <= 2 * l2_bytes
  # With few rows, the time goes to reading b, which is fastest along whole rows of it.
  few_rows:
    - {when: not whole_lines, value: m <= 12}
    - {when: 1.0 * k * n * sum_bytes > arch.l3_kib * 1024 / 2, value: m <= 8} # b comes from memory
    - {value: m <= 2}
  streams: few_rows && best_group == 1 && !b_stays && !transpose_b && n * sum_bytes >= 1024 && !windows
  has_floats: dtypes.acc != i32 && ukernel == 'none' # that no micro-kernel takes
  # Where a and b both lie along K, few rows are fastest as dot products, with nothing packed.
  can_dot: transpose_b && !transpose_a && has_floats && !windows
  can_pack_once: has_floats && bytes(dtypes.b) > 1 && !batched && !dynamic.n && !dynamic.k && operands.form in ['plain', 'gated', 'windows']
  packs_once: operands.constant_b && can_pack_once && !flush_subnormals
  prefers_dots: "can_dot && !prefers_amx && most.m <= (packs_once ? 3 : 8)"
  dot_rows: "min(most.m, whole_lines ? 6 : 3)"
  can_split: "!dynamic.k && operands.form == 'plain' && !pack_once"
  along_k: transpose_b && !pack_b && !pack_once
  k_multiple:
    - {when: windows, value: operands.run}
    - {when: quantized, value: 128}
    - {when: prefers_amx, value: 64}
    - {when: prefers_dots, value: 32}
    - {when: streams, value: 4}
    - {value: 8}
  deepest:
    - {when: prefers_dots, value: "most.m <= dot_rows ? 16384 : 1024"} # one pass reads whole rows of b
    - {when: streams && m <= 2 && !whole_lines, value: 4} # so many rows of b are read side by side
    - {when: streams, value: 8}
    - {when: b_stays, value: 512}
    - {when: packs_once && most.m <= 64, value: 128} # a task's first step is not prefetched
    - {when: transpose_b || m > 256 || n < 128, value: 2048 / sum_bytes}
    - {when: m > 64, value: 128} # with fewer rows, a shallow step leaves room for a wide one
    - {value: 64}
  column_bytes: operands.products * sum_bytes * ceil_div(min(k_tile, k), k_group) # of a step's part of b
  widest:
    - {when: prefers_dots && most.m <= dot_rows, value: 512} # b is read once, and need not stay
    - {when: streams, value: "l2_bytes / 4 / sum_bytes / max(m, 8)"}
    - {when: m > 64 || b_stays, value: l2_bytes / 2 / column_bytes} # a step's part of b fills less than half of L2
    - {value: l2_bytes / 4 / column_bytes} # while the next is prefetched, a quarter
  sum_types:
    - {when: dtypes.a == i8, value: [i32]}
    - {when: dtypes.a == f64, value: [f64]}
    - {value: [f32, f64]}
  output_types:
    - {when: dtypes.acc == i32, value: [i32, i8]}
    - {when: dtypes.acc == f64, value: [f64, f32]}
    - {value: [f64, f32, f16, bf16]}
  # A tile of several lines reads b fast where it lies, so a copy pays only with many rows.
  b_in_place: "whole_lines && reg_tile[1] >= 3 * lanes && m <= (b_stays ? 512 : 128)"
  takes_groups: pack_a && pack_b && prefetch == 0 && ukernel == 'none' && operands.form in ['plain', 'grouped']
  least_across: ceil_div(n, max(widest / reg_tile[1], 1) * reg_tile[1])
  parts: "threads <= split_k ? [1] : [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64]"
  across: concat(least_across * parts, [round_up(least_across, ceil_div(threads, split_k))])
  rows: "dynamic.m ? min(most.m, 3072) : m"
  heights: "((rows - 1) / (ceil_div(rows, 3072) * parts) / reg_tile[0] + 1) * reg_tile[0]"
  widths: ((n - 1) / across / reg_tile[1] + 1) * reg_tile[1]

params:
  fuse_operands:
    help: whether gated, quantized and grouped products and convolutions run as one kernel each
    type: bool
    default: true
    shared: true
  threads:
    help: the most threads to use; a problem with fewer tiles uses fewer
    type: int
    default: arch.cores
    min: 1
    show: true
    shared: true
  reg_tile:
    help: the rows and columns of the result whose sums stay in registers; the columns fill whole registers
    type: [int, int]
    default: auto
    choices:
      # Whole registers of 4-bit codes need a reordered copy of a, which a wide tile pays for.
      - {when: prefers_dots && operands.bits == 4 && operands.group % (8 * lanes) == 0, value: "[[dot_rows, 32]]"}
      - {when: prefers_dots, value: "[[dot_rows, lanes]]"}
      - {when: prefers_amx, value: "[[most.m > 16 ? 32 : 16, n > 16 ? 32 : 16]]"}
      - {value: "pairs([6, 5, 4, 8, 12, 3, 2, 1], lanes * (streams && m <= 2 ? [2] : [2, 3, 4, 1, 8]))"}
    last_resort: pairs([6, 4, 3, 2, 1], lanes * [2, 1])
    min: 1
    show: true
  wg_tile:
    help: the rows and columns of the result that one thread computes at a time, as a whole number of register tiles
    type: [int, int]
    default: auto
    choices: pairs(heights, widths)
    min: 1
    show: true
  k_tile:
    help: how many values along K one step takes, which sets the part of `b` that stays in the cache
    type: int
    default: "round_up(ceil_div(k, ceil_div(k, deepest * best_group)), k_multiple)"
    min: 1
    show: true
  pack_a:
    help: whether each register tile's rows of `a` are first copied to scratch, in the type of the sums
    type: bool
    # Rows that lie a multiple of 4 KiB apart compete for the same sets of L1.
    default: >-
      windows || !prefers_dots &&
      (widens || n >= 128 && !streams && (transpose_a && !all_stays || m > 64 && k * sum_bytes % 4096 == 0))
  pack_b:
    help: whether each step's part of `b` is first copied to scratch, in the type of the sums and in the order of use
    type: bool
    default:
      - {when: pack_once, value: false}
      - {when: transpose_b, value: pack_a || !prefers_dots}
      - {value: "best_group > 1 || m > 12 && (widens || n * sum_bytes > 512 && (!b_stays || m >= 64) && !b_in_place)"}
  pack_once:
    help: whether all of `b` is packed by a launch of its own, which runs only once if `b` is constant
    type: bool
    default: packs_once && !prefers_dots && !streams
  k_group:
    help: how many neighbouring values along K one instruction multiplies and adds, which is 1, or 2 for bf16, or 2 or 4 for i8
    type: int
    default: "takes_groups && k_tile % best_group == 0 ? best_group : 1"
    min: 1
  amx:
    help: whether the product uses Intel's AMX instructions
    type: bool
    default: suits_amx
  split_k:
    help: how many tasks share the K loop of one tile; above 1, a second launch adds their sums
    type: int
    default: "can_split && 1.0 * m * n * batch <= 128 * threads ? max(min(threads, k / 8192), 1) : 1"
    min: 1
  flush_subnormals:
    help: whether bf16 may use the faster instructions that treat subnormal inputs and sums as zero
    type: bool
    default: false
  k_unroll:
    help: how many times the innermost loop is unrolled
    type: int
    # LLVM regroups the unrolled additions of pairs of i8, and runs out of registers.
    default: "dtypes.a == i8 && k_group == 2 ? 1 : 4"
    min: 1
  prefetch:
    help: how many steps ahead a register tile prefetches `b` to the L1 cache; 0 turns that off
    type: int
    default: 0
    min: 0
  prefetch_a:
    help: whether the next rows of `a` are prefetched
    type: bool
    default: "!all_stays && m > 64"
  prefetch_b:
    help: whether the next step's part of `b` is prefetched
    type: bool
    default: "!b_stays && (m > 2 || whole_lines) && m <= 512"
  prefetch_out:
    help: whether a register tile's output is prefetched before its K loop
    type: bool
    default: "!all_stays && m > 64"
  ukernel:
    help: the micro-kernel that computes the K loop of a full register tile, or none
    type: ukernel
    default: none

rules:
  fused-operands:
    holds: fuse_operands || operands.form == 'plain'
    else: fuse_operands is false
  input-types:
    holds: dtypes.a == dtypes.b && dtypes.a != i32
    else: this schedule multiplies two matrices of the same float type or of i8, not ${dtypes.a} by ${dtypes.b}
  accumulator-type:
    holds: dtypes.acc in sum_types
    else: this schedule sums i8 in i32, and floats in f32 or f64 but no narrower than they are, not ${dtypes.a} in ${dtypes.acc}
  output-type:
    holds: dtypes.out in output_types || mlir.given && dtypes.out in [f32, f16, bf16]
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
    holds: "!along_k || can_dot && !pack_a"
    else: a register takes neighbours along n, which a transposed b has only after packing, or along K, for floats in an a that is neither transposed nor packed; leave pack_b to its default
  packed-once:
    holds: "!pack_once || can_pack_once && !pack_b && prefetch == 0"
    else: pack_once takes one stored matrix of static size and of floats of at least 16 bits, without pack_b, prefetch or ukernel
  quantized-registers:
    holds: "!quantized || operands.group % lanes == 0 && k_tile % lanes == 0 && lanes >= 8 && ukernel == 'none'"
    else: a register of ${lanes} weights must lie within a group of ${operands.group} and a k_tile of ${k_tile}, and takes no ukernel
  windows-are-packed:
    holds: "!windows || pack_a && k_tile % operands.run == 0"
    else: windows are gathered by pack_a, in runs of ${operands.run} that must divide k_tile, ${k_tile}
  group-size:
    holds: k_group in groups
    else: for ${dtypes.a} into ${dtypes.acc} this CPU has groups of ${groups}, not ${k_group}; pairs of bf16 also need flush_subnormals
  groups-are-packed:
    holds: k_group == 1 || takes_groups && k_tile % k_group == 0
    else: groups of ${k_group} need pack_a, pack_b and a k_tile that they divide, and take no prefetch or ukernel
  amx-tile:
    holds: "!amx || suits_amx"
    else: AMX needs a CPU that has it, fours of i8 or pairs of bf16, an a that is not transposed, a k_tile of a multiple of 16 groups, and a register tile of 16 or 32 each way
  split-k:
    holds: split_k == 1 || can_split && split_k <= 4096
    else: only a plain product of static K, without pack_once, splits it, into at most 4096 parts
  ukernel-fits:
    holds: ukernel == 'none' || ukernel_key('cpu', dtypes.acc, reg_tile) in ukernel_keys(ukernel) && (!widens || pack_a && pack_b)
    else: the micro-kernel is for ${ukernel_keys(ukernel)}, on operands of that type or packed to it, and this is ${ukernel_key('cpu', dtypes.acc, reg_tile)}

variants:
  - {name: m-1, when: dynamic.m && m <= 1}
  - {name: m-to-8, when: dynamic.m && m <= 8}
  - {name: m-to-16, when: dynamic.m && m <= 16}
  - {name: m-to-32, when: dynamic.m && m <= 32}
  - {name: m-to-64, when: dynamic.m && m <= 64}
  - {name: m-to-128, when: dynamic.m && m <= 128}
  - {name: m-to-256, when: dynamic.m && m <= 256}

stages:
  - name: split-k
    help: shares the K loop of a tile among tasks, and adds an scf.forall that sums their parts
    when: split_k > 1
    passes: ["lh-split-k{parts=${split_k} pad=false}"]

  - name: register-tiles
    help: takes a product of a thread's whole tile, and leaves loops over K steps, rows and columns around a register tile
    transform: |
      %tasks = transform.structured.match ops{["scf.forall"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.lh.cpu.register_tiles %tasks {tile = ${reg_tile}, along_k = ${along_k}} : (!transform.any_op) -> ()

  - name: prefetch
    help: takes those loops, and leaves them with prefetches of what the next tiles need
    when: not along_k
    transform: |
      %product = transform.structured.match ops{["vector.contract"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.lh.cpu.prefetch %product {a = ${prefetch_a}, b = ${prefetch_b && !pack_once}, out = ${prefetch_out}}
          : (!transform.any_op) -> ()

  - name: packed
    help: takes a product that reads a and b where they lie, and leaves one that reads copies in scratch
    steps:
      - when: pack_a && k_group == 1
        transform: |
          %product = transform.structured.match ops{["vector.contract"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.cpu.pack %product {of = "a", lanes = ${lanes}} : (!transform.any_op) -> ()
      - when: pack_b && k_group == 1
        transform: |
          %product = transform.structured.match ops{["vector.contract"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.cpu.pack %product {of = "b", lanes = ${lanes}} : (!transform.any_op) -> ()
      - {pass: "lh-cpu-pack-once{lanes=${lanes} prefetch=${prefetch_b}}", when: pack_once}
      - when: k_group > 1
        transform: |
          %product = transform.structured.match ops{["vector.contract"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.cpu.pack_groups %product {size = ${k_group}, lanes = ${lanes}, amx = ${amx}} : (!transform.any_op) -> ()
      - when: prefetch > 0 && !along_k
        transform: |
          %product = transform.structured.match ops{["vector.contract"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.cpu.prefetch %product {ahead = ${prefetch}} : (!transform.any_op) -> ()

  - name: peeled
    help: takes loops whose last tile may be partial, and leaves that tile in code of its own
    passes: [lh-cpu-split-edges, lower-affine]

  - name: threads
    help: takes the scf.forall, and leaves a gpu.func for one task, with its launch
    passes:
      - lh-outline-kernels
      - lh-cpu-threads{count=${threads}}

  - name: ukernel
    help: takes the K loop of a full register tile, and leaves the micro-kernel in its place
    when: ukernel != 'none'
    passes: ["lh-cpu-ukernel{file={${ukernel_file(ukernel)}}}"]

  - name: registers
    help: takes register tiles, and leaves multiply-adds of single registers in an unrolled loop
    passes:
      - canonicalize
      - lh-cpu-registers{lanes=${lanes}}
      - canonicalize
      - {pass: "lh-cpu-unroll{factor=${k_unroll}}", when: k_unroll > 1}
      - cse

  - name: llvm
    help: takes that, and leaves LLVM IR
    passes:
      - {pass: symbol-dce, when: quantized}
      - lh-lower-math{keep=bf16}
      - convert-math-to-llvm
      - {pass: "arith-expand{include-bf16}", within: gpu.module}
      - canonicalize
      - {pass: expand-strided-metadata, within: gpu.module}
      - {pass: lower-affine, within: gpu.module}
      - convert-scf-to-cf
      - {pass: "convert-vector-to-llvm{vector-contract-lowering=outerproduct}", within: gpu.module}
      - {pass: convert-to-llvm, within: gpu.module}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: asm
    help: takes LLVM IR, and leaves a shared object
    translate: asm
