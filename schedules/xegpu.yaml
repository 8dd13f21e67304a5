# GEMM on Intel Xe GPUs: workgroup and subgroup tiles, 2D block loads, cooperative prefetch, DPAS.
# docs/reference/schedules.md describes the format.
version: 1
extends: tiles
target: xe

let:
  quantized: operands.form == 'quantized'
  windows: operands.form == 'windows'
  keeps_k_whole: operands.form in ['gated', 'grouped']
  depth: 32 / bytes(dtypes.a) # of one DPAS along K
  line: 64 / bytes(dtypes.a) # the widest block
  subgroup_grid:
    - wg_tile[0] / sg_tile[0]
    - wg_tile[1] / sg_tile[1]
  subgroups: subgroup_grid[0] * subgroup_grid[1]
  most_subgroups: arch.subgroups_per_core * 128 / registers
  tile_registers: (4.0 * sg_tile[0] * sg_tile[1] * operands.products + (1.0 * sg_tile[0] + sg_tile[1] * operands.products) * k_tile * bytes(dtypes.a)) / 64
  # A K step of such a tile outlasts a wait for memory, and its loop has little else than DPAS.
  has_long_steps: wg_tile[0] * wg_tile[1] >= 65536 && k_tile == line && operands.form == 'plain' && dtypes.a in [f16, bf16, i8]
  pitch_a: "(transpose_a ? m : k) * bytes(dtypes.a)"
  pitch_b: "(transpose_b ? k : n) * bytes(dtypes.b)"
  ukernel_tile: ukernel_key('xe', dtypes.a, [sg_tile[0], sg_tile[1], k_tile])
  # Block accesses need whole cache lines in a row of dynamic length.
  aligned_rows: (!dynamic.n || n % line == 0) && (!dynamic.k || k % line == 0)
  # For L1 and L3: the pairs that the hardware has.
  load_policies: >-
    ['default', 'cached/cached', 'cached/uncached', 'streaming/cached', 'streaming/uncached',
    'uncached/cached', 'uncached/uncached', 'read_invalidate/cached']
  store_policies: >-
    ['default', 'uncached/write_back', 'uncached/uncached', 'write_back/write_back', 'write_through/write_back',
    'write_through/uncached', 'streaming/write_back', 'streaming/uncached']

params:
  fuse_operands:
    help: whether gated, quantized and grouped products and convolutions run as one kernel each
    type: bool
    default: true
    shared: true
  wg_tile:
    help: the rows and columns of the result that one workgroup computes
    type: [int, int]
    default: auto
    choices: pairs(sg_tile[0] * [1, 2, 4, 8], sg_tile[1] * [1, 2, 4, 8, 16])
    show: true
  sg_tile:
    help: the rows and columns of the result that one subgroup keeps in registers
    type: [int, int]
    default: auto
    # The more rows a subgroup has, the fewer times each weight is decoded.
    choices: "concat(pairs([32, 16, 8, 4, 2, 1], [64, 32, 16]), quantized ? [[64, 16]] : [])"
    last_resort: pairs(concat(8 * [1, 2, 3, 4, 5, 6, 7, 8], [4, 2, 1]), 16 * [1, 2, 3, 4, 5, 6, 7, 8])
    show: true
  k_tile:
    help: how many values along K one step of the loop takes
    type: int
    default: auto
    choices: "quantized ? 256 / operands.bits * [1, 2] : depth * [2, 1, 4]"
    show: true
  registers:
    help: the registers of a subgroup; a workgroup has up to 64 subgroups with 128, and up to 32 with 256
    type: int
    default: auto
    choices: [256, 128]
  split_k:
    help: how many workgroups share the K loop of one tile; above 1, a second kernel adds their sums
    type: int
    default: auto
    choices:
      - {when: k < 512 || keeps_k_whole, value: [1]}
      - {when: 1.0 * m * n * batch > 2.1e6, value: [1]} # the tiles alone fill the card
      - {value: [1, 2, 3, 4, 5, 8, 16]}
    min: 1
  prefetch:
    help: how many prefetches are in flight for each operand; 0 turns them off
    type: int
    default: "wg_tile[0] >= 128 ? 1 : 2"
    min: 0
  prefetch_depth_a: &depth
    help: overrides `prefetch` for one operand
    type: int
    default: prefetch
    min: 0
  prefetch_depth_b: *depth
  prefetch_steps:
    help: how many K steps one prefetch covers; the K loop is unrolled as many times
    type: int
    default: "has_long_steps ? 4 : 2"
    min: 1
  prefetch_delay:
    help: of those K steps, how many pass before the next prefetch; a later one takes less of L1
    type: int
    default: "has_long_steps && prefetch_steps > 2 ? prefetch_steps - 1 : 0"
    min: 0
  load_a: &block
    help: the largest block that one load or prefetch of that operand moves, in rows and columns of memory
    type: [int, int]
    default: [32, line]
    min: 1
  load_b: *block
  prefetch_a: *block
  prefetch_b: *block
  cache_a: &cache
    help: what the L1 and L3 caches do with that matrix, such as streaming/cached
    type: string
    default: default
  cache_b: *cache
  cache_out: *cache
  wg_order:
    help: how many rows of tiles are walked together, so that their workgroups share operands in the L2 cache
    type: int
    default: 4
    min: 1
  repack_a:
    help: whether `a` is first copied to aligned scratch, which also undoes a transposition, so that block loads can read it
    type: bool
    default: auto
    choices: "pitch_a % 64 == 0 && !transpose_a || windows ? [false] : [false, true]"
  repack_b:
    help: whether `b` is first copied to aligned scratch; a transposed `b` stays transposed
    type: bool
    default: auto
    choices: "pitch_b % 64 == 0 || quantized ? [false] : [false, true]"
  ukernel:
    help: the micro-kernel that computes one K step of a subgroup's tile, or none
    type: ukernel
    default: none

rules:
  fused-operands:
    holds: fuse_operands || operands.form == 'plain'
    else: fuse_operands is false
  input-types:
    holds: dtypes.a == dtypes.b && dtypes.a in [f16, bf16, f8e4m3, f8e5m2, i8]
    else: Xe multiplies two f16, bf16, f8e4m3, f8e5m2 or i8 matrices, not ${dtypes.a} by ${dtypes.b}
  accumulator-type:
    holds: "dtypes.acc == (dtypes.a == i8 ? i32 : f32)"
    else: Xe sums floats in f32 and i8 in i32, not ${dtypes.a} in ${dtypes.acc}
  output-type:
    holds: "dtypes.out in (dtypes.a == i8 ? [i32] : [f32, f16, bf16]) || mlir.given && dtypes.out in [f32, f16, bf16]"
    else: Xe writes floats as f32, f16 or bf16 and integers as i32, not ${dtypes.a} as ${dtypes.out}
  integer-post-ops:
    holds: dtypes.acc != i32 || !needs_floats(post_ops)
    else: integers take only bias, residual, mul, relu and a whole scale, not all of ${post_ops}
  coordinate-range:
    holds: m <= 1e9 && n <= 1e9 && k <= 1e9 && batch <= 1e9 && m * (n + 15) <= 3e10
    else: coordinates and tile numbers are 32-bit, so a size is at most 1e9 and m x n at most 3e10; the sizes are ${sizes}
  subgroup-tile-shape:
    holds: (sg_tile[0] in [1, 2, 4] || sg_tile[0] > 0 && sg_tile[0] % 8 == 0) && sg_tile[1] > 0 && sg_tile[1] % 16 == 0
    else: DPAS gives 1, 2, 4 or 8 rows of 16 columns, and the subgroup tile ${sg_tile} is not made of those
  subgroups-fill-workgroup:
    holds: min(wg_tile) > 0 && wg_tile[0] % sg_tile[0] == 0 && wg_tile[1] % sg_tile[1] == 0
    else: the workgroup tile ${wg_tile} must be a whole number of subgroup tiles ${sg_tile}
  k-tile-depth:
    holds: k_tile > 0 && k_tile % depth == 0
    else: k_tile is ${k_tile}, and must be a multiple of ${depth}, the depth of one DPAS
  register-mode:
    holds: registers in [128, 256]
    else: a subgroup has 128 or 256 registers, not ${registers}
  threads-per-workgroup:
    holds: subgroups <= most_subgroups
    else: ${wg_tile} of ${sg_tile} makes ${subgroups} subgroups, and with ${registers} registers a workgroup has at most ${most_subgroups}
  spill-space:
    holds: tile_registers <= 1024
    else: a subgroup's tiles would take ${tile_registers} registers, and with spills there is room for 1024
  unrolled-size:
    holds: max(prefetch_depth_a, prefetch_depth_b) <= 64 && prefetch_steps <= 16
    else: prefetch is ${max(prefetch_depth_a, prefetch_depth_b)} and prefetch_steps ${prefetch_steps}; both are unrolled, to at most 64 and 16
  block-shape:
    holds: >-
      is_pow2(load_a[0]) && is_pow2(load_a[1]) && is_pow2(load_b[0]) && is_pow2(load_b[1]) &&
      is_pow2(prefetch_a[0]) && is_pow2(prefetch_a[1]) && is_pow2(prefetch_b[0]) && is_pow2(prefetch_b[1])
    else: a block's sides are powers of two; these are ${load_a}, ${load_b}, ${prefetch_a} and ${prefetch_b}
  load-policy:
    holds: cache_a in load_policies && cache_b in load_policies
    else: a load's cache policy is one of ${load_policies}; these are ${cache_a} and ${cache_b}
  store-policy:
    holds: cache_out in store_policies
    else: a store's cache policy is one of ${store_policies}, not ${cache_out}
  quantized-weights:
    holds: "!quantized || dtypes.a in [f16, bf16] && operands.weight_type == dtypes.a && k_tile * operands.bits % 256 == 0"
    else: the weights must be of the type of a, f16 or bf16, but for a last factor, and a step a multiple of 32 bytes of codes; they are ${operands.weight_type}, and k_tile is ${k_tile}
  stored-operands:
    holds: "!(windows && repack_a) && !(quantized && repack_b) && (ukernel == 'none' || operands.form == 'plain')"
    else: windows and quantized weights are not stored, and so cannot be repacked; and only a plain product takes a ukernel
  whole-k:
    holds: "!keeps_k_whole || split_k == 1"
    else: a ${operands.form} product cannot split K
  ukernel-fits:
    holds: ukernel == 'none' || ukernel_tile in ukernel_keys(ukernel) && (!transpose_a || repack_a) && !transpose_b
    else: the micro-kernel is for ${ukernel_keys(ukernel)}, without transposes, and this is ${ukernel_tile}

variants:
  - {name: m-to-8, when: dynamic.m && m <= 8 && aligned_rows}
  - {name: m-to-32, when: dynamic.m && m <= 32 && aligned_rows}
  - {name: m-to-128, when: dynamic.m && m <= 128 && aligned_rows}
  - {name: aligned, when: aligned_rows}

stages:
  - name: repacked
    help: adds an scf.forall that copies an operand to aligned scratch, which the product then reads
    passes:
      - {pass: "lh-repack{operand=a transpose=${transpose_a} tile=32,128 sg-tile=8,32}", when: repack_a}
      - {pass: "lh-repack{operand=b tile=32,128 sg-tile=8,32}", when: repack_b}

  - name: split-k
    help: shares the K loop of a tile among workgroups, and adds an scf.forall that sums their parts
    when: split_k > 1
    passes: ["lh-split-k{parts=${split_k}}", canonicalize]

  - name: xegpu-initial
    help: takes each scf.forall of vector ops, and leaves a gpu.func of XeGPU ops on workgroup tiles
    passes:
      - lh-outline-kernels{band=${wg_order}}
      - lh-widen-float8 # what an epilogue reads
      - lh-xe-vector-to-xegpu
      - lower-affine
      - canonicalize
      - loop-invariant-code-motion
      - cse

  - name: prefetch
    help: takes the loads of the K loop, and leaves it unrolled, with prefetches of later steps
    when: prefetch_depth_a > 0 || prefetch_depth_b > 0
    transform: |
      %products = transform.structured.match ops{["xegpu.dpas"]} in %root : (!transform.any_op) -> !transform.any_op
      %a, %b = transform.lh.xe.get_operand_loads %products : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
      transform.lh.xe.prefetch %a, %b
          {depth_a = ${prefetch_depth_a}, depth_b = ${prefetch_depth_b}, steps = ${prefetch_steps}, delay = ${prefetch_delay}}
          : (!transform.any_op, !transform.any_op) -> ()
    passes: [canonicalize, cse]

  - name: xegpu-wg
    help: takes XeGPU ops without layouts, and leaves each with the part that a subgroup has
    steps:
      # The grid of subgroups follows from the result's tile, and the operands' layouts from the grid.
      - transform: |
          %kernels = transform.structured.match ops{["gpu.func"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.xe.share_tiles %kernels {sg_tile = ${sg_tile}, registers = ${registers}} : (!transform.any_op) -> ()
      # All subgroups prefetch together, and each loads what it multiplies.
      - transform: |
          %products = transform.structured.match ops{["xegpu.dpas"]} in %root : (!transform.any_op) -> !transform.any_op
          %a, %b = transform.lh.xe.get_operand_loads %products : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
          %ahead_a = transform.lh.xe.get_prefetches %a : (!transform.any_op) -> !transform.any_op
          transform.lh.xe.share_prefetches %ahead_a {block = ${prefetch_a}} : (!transform.any_op) -> ()
          %ahead = transform.structured.match ops{["xegpu.prefetch_nd"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.xe.share_prefetches %ahead {block = ${prefetch_b}} : (!transform.any_op) -> ()
          transform.lh.xe.limit_blocks %a {block = ${load_a}} : (!transform.any_op) -> ()
          transform.lh.xe.limit_blocks %b {block = ${load_b}} : (!transform.any_op) -> ()
      - when: cache_a != 'default' || cache_b != 'default' || cache_out != 'default'
        transform: |
          %products = transform.structured.match ops{["xegpu.dpas"]} in %root : (!transform.any_op) -> !transform.any_op
          %a, %b = transform.lh.xe.get_operand_loads %products : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
          %stores = transform.structured.match ops{["xegpu.store_nd"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.xe.hint_cache %a {policy = "${cache_a}"} : (!transform.any_op) -> ()
          transform.lh.xe.hint_cache %b {policy = "${cache_b}"} : (!transform.any_op) -> ()
          transform.lh.xe.hint_cache %stores {policy = "${cache_out}"} : (!transform.any_op) -> ()
      - loop-invariant-code-motion
      - cse

  - name: xegpu-sg
    help: takes workgroup tiles with layouts, and leaves the code of one subgroup
    passes:
      - {pass: lh-xe-distribute, within: gpu.module}
      - {pass: "lh-xe-ukernel{file={${ukernel_file(ukernel)}}}", when: ukernel != 'none'}
      - canonicalize
      - cse

  - name: xevm
    help: takes a subgroup's tiles, and leaves the block accesses and DPAS of one lane, on pointers
    passes: [lh-xe-lower-to-lanes, canonicalize, loop-invariant-code-motion, cse]

  - name: llvm
    help: takes XeVM, and leaves LLVM IR that calls Intel's OpenCL builtins
    passes:
      - {pass: symbol-dce, when: quantized}
      - lh-xe-xevm-to-calls
      - lh-lower-math{keep=exp,exp2,log,log2} # other builtins have branches, which make a kernel spill
      - {pass: arith-expand, within: gpu.module} # the host must keep its sizes as formulas
      - canonicalize
      - cse
      - convert-scf-to-cf
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: "convert-arith-to-llvm{index-bitwidth=32}", within: gpu.module}
      - {pass: "convert-index-to-llvm{index-bitwidth=32}", within: gpu.module}
      - {pass: convert-ub-to-llvm, within: gpu.module}
      - convert-cf-to-llvm{index-bitwidth=32}
      - reconcile-unrealized-casts
    translate: llvm

  - name: spirv
    help: takes LLVM IR, and leaves the module that the driver builds
    translate: spirv

  - name: isa
    help: takes SPIR-V, and leaves machine code; it needs Intel's offline compiler, and a run does without it
    translate: isa
