# GEMM on NVIDIA Hopper: a persistent grid, a TMA pipeline with producer and consumer warps, wgmma.
# docs/reference/schedules.md describes the format.
version: 1
extends: tiles
target: cuda

let:
  gated: operands.form == 'gated'
  quantized: operands.form == 'quantized'
  grouped: operands.form == 'grouped'
  windows: operands.form == 'windows'
  k_tile: "quantized ? 8 * code_bytes / operands.bits : 128 / bytes(dtypes.a)" # one row of the swizzle
  stacked_width: wg_tile[1] * operands.products
  consumers: "wg_tile[swap ? 1 : 0] / 64"
  thread_sums: "(swap ? wg_tile[0] : stacked_width) / 2"
  # ptxas fits a wgmma in the registers that a thread starts with, before any are handed over.
  registers: min(512 / (consumers + 1) / 8 * 8, 255)
  a_transposed: transpose_a && !repack_a
  a_rows: "a_transposed ? round_up(wg_tile[0], 64) : max(round_up(min(most.m, wg_tile[0]), 8), wg_tile[0] - stacked_width)"
  b_along_k: transpose_b || bytes(dtypes.b) == 1
  b_rows: "b_along_k ? wg_tile[1] : round_up(wg_tile[1], 64)" # whole panels
  stage_bytes:
    - {when: quantized, value: "wg_tile[0] * k_tile * 2 + wg_tile[1] * code_bytes + 16"}
    - {value: (a_rows + b_rows * operands.products) * 128 + 16}
  store_bytes: "tma_store ? wg_tile[0] * 128 + 1024 : 0" # the stores take a second buffer if there is room
  shared_bytes: stages * stage_bytes + store_bytes
  # More than these in flight delay the first steps. With less than half of shared memory, two blocks would share an SM.
  useful_stages: "quantized ? max(ceil_div(120000, stage_bytes), 6) : max(165000 / stage_bytes, 10)"
  # TMA takes rows of a multiple of 16 bytes; wgmma takes 8-bit operands only along K.
  a_needs_repack: "(transpose_a ? m : k) * bytes(dtypes.a) % 16 != 0 || transpose_a && (bytes(dtypes.a) == 1 || quantized)"
  b_turns: "!transpose_b && bytes(dtypes.b) == 1"
  b_needs_repack: "!quantized && (transpose_b ? k : n) * bytes(dtypes.b) % 16 != 0 || b_turns"
  # A cluster stays within a group of 16 or 18 SMs, so those above 2 leave some idle.
  resident_blocks: "arch.sms - (cluster * cluster_across > 2 ? arch.sms / 11 : 0)"
  clustered_tiles: 1.0 * round_up(ceil_div(most.m, wg_tile[0]), max(cluster, 1)) * ceil_div(n, wg_tile[1]) * batch
  several_waves: clustered_tiles > arch.sms
  # Such a product is bound by L2, and is faster in bands of two rows that all start together.
  one_long_transposed_wave: >-
    transpose_a && !repack_a && !dynamic.m && !several_waves && 2 * clustered_tiles * split_k > arch.sms &&
    k * bytes(dtypes.a) >= 4096
  fills_most_sms: 2 * clustered_tiles * split_k > arch.sms && clustered_tiles * split_k < 0.85 * arch.sms
  many_rows: most.m > 768
  shares_a: quantized && most.m > 64 && n >= 512 # a step then has far more bytes of a than of weights
  # One wave of these is bound by its loads. The card pairs up plain loads by itself, so only a cluster of four gains.
  small_tiles: "!dynamic.m && !quantized && !grouped && min(m, n) >= 256 && k >= 2048 && 1.0 * m * n * batch <= (k >= 8192 ? 1.8e6 : 1.1e6)"
  square_cluster_pays: small_tiles && k >= 8192 && !transpose_a && arch.sms >= 16
  heavy_epilogue: accumulate || needs_floats(post_ops) || 'mul' in post_ops || 'residual' in post_ops
  # What a consumer has after the hand-over; and that, less its sums, its addresses and the epilogue's values.
  consumer_registers: "consumers <= 2 ? 240 : 480 / consumers"
  spare_registers: "max(consumer_registers - thread_sums - (heavy_epilogue ? 40 : 16), 0)"
  # A group's own sums, 32 registers of weights, and what decoding them takes.
  decoding_registers: "(operands.scaled && operands.group < k ? thread_sums : 0) + 72"
  decodes_words: quantized && operands.bits == 4 && operands.group % 32 == 0
  # The bits that TMA has for a window's corners and taps depend on the number of axes.
  farthest_reach: "[0, 32767, 127, 15][operands.axes]"
  swaps:
    - {when: quantized, value: [true]} # only wgmma's first operand can be in registers
    - {when: transpose_a || gated, value: [false]}
    - {when: grouped, value: [false]} # groups are uneven, and one that outgrows a low tile reads its b twice
    # With many rows it gains only by fitting m closely, and has few registers left for an epilogue.
    - {when: many_rows && (dynamic.m || heavy_epilogue), value: [false]}
    - {value: [false, true]}
  sum_columns: 8 * min(max(16 / next_pow2(split_k), 1), 4) # of a warp that adds the parts of K, all in its registers
  one_to_16: "[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]"
  heights:
    - {when: not swap && transpose_a && most.m >= 512, value: [128, 192, 256]} # one warpgroup alone is slow on these
    - {when: not swap, value: [128, 192, 256, 64]}
    - {when: most.m <= 32, value: "[round_up(most.m, 8), round_up(most.m, 16)]"}
    - {when: most.m <= 128, value: 8 * one_to_16}
    - {value: "concat(8 * one_to_16, 128 + 8 * one_to_16)"}
  # Only an operand that lies along K loads as fast from any row. Groups leave no even waves to aim for.
  widths:
    - {when: quantized, value: [128, 64]} # two warpgroups hide each other's waits, and more gain nothing
    - {when: b_along_k && !swap && !grouped, value: "concat(264 - 8 * one_to_16, 8 * [16, 15, 14, 13, 12, 11, 10, 9, 8])"}
    - {value: [256, 192, 128, 64]}
  aligned_rows: (!dynamic.n || n % 16 == 0) && (!dynamic.k || k % 16 == 0)

params:
  fuse_operands:
    help: whether gated, quantized and grouped products and convolutions run as one kernel each
    type: bool
    default: true
    shared: true
  wg_tile:
    help: the rows and columns of the result that a block computes at a time; up to 256 rows in steps of 64, and 64 to 256 columns in steps of 8
    type: [int, int]
    default: auto
    choices: pairs(heights, widths)
    show: true
  swap:
    help: whether the transposed tile is computed, so that the rows of `wg_tile` go in steps of 8 and its columns in steps of 64
    type: bool
    default: auto
    choices: swaps
    last_resort: [true]
  stages:
    help: how many K steps, of 128 bytes each, shared memory holds
    type: int
    default: "min((arch.shared_bytes - store_bytes) / stage_bytes, useful_stages, 16)"
    show: true
  code_bytes:
    help: how many bytes of a row of quantized weights one K step takes, 64 or 128
    type: int
    default: "operands.bits == 4 && most.m > 64 ? 64 : 128"
  warp_mma:
    help: whether each warp multiplies weights of 4 bits by itself, with mma.sync, which makes their decoding cheaper
    type: bool
    default: decodes_words && most.m <= 16
  cluster:
    help: how many blocks, one above the other, share the loads of `b`; 1, 2 or 4
    type: int
    default: auto
    choices:
      - {when: many_rows && dynamic.m || most.m <= 32 || grouped || shares_a, value: [1]}
      - {when: square_cluster_pays, value: [1, 2, 4]}
      - {when: small_tiles, value: [1, 4]}
      - {value: [1, 2]}
    show: true
  cluster_across:
    help: how many blocks, side by side, share the loads of `a`; 1, 2 or 4, with at most 8 blocks in a cluster
    type: int
    default:
      - {when: shares_a && cluster == 1, value: 2}
      - {when: square_cluster_pays && cluster == 2, value: 2}
      - {value: 1}
    choices: [1, 2, 4]
  split_k:
    help: how many blocks share the K loop of one tile; above 1, a second kernel adds their sums
    type: int
    default: auto
    choices:
      - {when: k < 1024 || gated || grouped, value: [1]}
      - {when: 1.0 * m * n * batch > 2.2e6, value: [1]} # the tiles alone fill the card
      - {when: k >= 16384 && m * n * batch <= 131072, value: [1, 4, 8, 16, 32, 64]}
      - {value: [1, 2, 3, 4, 6, 8, 16]}
    min: 1
  wg_order:
    help: how many rows of tiles, or of clusters, are walked together
    type: int
    default: "one_long_transposed_wave && cluster == 1 ? 2 : 16 / max(cluster, 1)"
    min: 1
  tma_store:
    help: whether whole rows of the result are stored through shared memory, and not by each thread
    type: bool
    default: not swap
  late_stores:
    help: how many chunks of a tile, of 16 registers each, are stored during the next tile's K loop; K must be static
    type: int
    default: "tma_store && several_waves && !grouped ? min(spare_registers / 16, 6) : 0"
    min: 0
  early_start:
    help: whether a kernel may set itself up while the one before it ends
    type: bool
    # Such a grid would start on an uneven choice of SMs, which a long K loop pays for.
    default: "!(fills_most_sms && k * bytes(dtypes.a) >= 8192) && !one_long_transposed_wave"
  repack_a:
    help: whether `a` is first copied to aligned scratch, with its rows along K
    type: bool
    default: a_needs_repack
  repack_b:
    help: whether `b` is first copied to aligned scratch; an 8-bit `b` is also transposed to have its rows along K
    type: bool
    default: b_needs_repack

rules:
  fused-operands:
    holds: fuse_operands || operands.form == 'plain'
    else: fuse_operands is false
  input-types:
    holds: dtypes.a == dtypes.b && dtypes.a in [f16, bf16, f8e4m3, f8e5m2]
    else: this schedule multiplies two f16, bf16, f8e4m3 or f8e5m2 matrices, not ${dtypes.a} by ${dtypes.b}
  output-type:
    holds: dtypes.acc == f32 && dtypes.out in [f32, f16, bf16]
    else: this schedule sums in f32 and writes f32, f16 or bf16, not ${dtypes.acc} and ${dtypes.out}
  coordinate-range:
    holds: m <= 1e9 && n <= 1e9 && k <= 1e9 && batch <= 65535 && 1.0 * (m + 63) * (n + 63) * batch <= 1e11
    else: coordinates are 32-bit, so a size is at most 1e9, batch 65535 and the output 1e11 elements; the sizes are ${sizes}
  tile-shape:
    holds: "wg_tile[0] >= 8 && wg_tile[1] >= 64 && max(wg_tile) <= 256 && wg_tile[swap ? 1 : 0] % 64 == 0 && wg_tile[swap ? 0 : 1] % 8 == 0"
    else: a tile has up to 256 rows in steps of 64, and 64 to 256 columns in steps of 8, or with swap in steps of 8 and 64; the tile is ${wg_tile}
  accumulator-registers:
    holds: thread_sums + 26 <= registers
    else: a tile of ${wg_tile}, with swap ${swap}, has ${thread_sums} sums in each thread, which has ${registers} registers, 26 of them for other things
  cluster-shape:
    holds: cluster in [1, 2, 4] && cluster_across in [1, 2, 4] && cluster * cluster_across <= min(8, resident_blocks)
    else: a cluster has 1, 2 or 4 blocks each way and at most ${min(8, resident_blocks)}, not ${cluster} by ${cluster_across}
  split-range:
    holds: split_k <= 64
    else: split_k is ${split_k}, and at most 64
  tma-alignment:
    holds: (repack_a || !a_needs_repack) && (repack_b || !b_needs_repack)
    else: TMA needs rows of a multiple of 16 bytes, and 8-bit operands along K; for ${sizes}, leave repack_a and repack_b to their defaults
  swapped-store:
    holds: "!(swap && tma_store)"
    else: with swap the threads store the tile themselves; leave tma_store to its default
  gated-tile:
    holds: "!gated || !swap && split_k == 1 && stacked_width <= 256 && (b_along_k || wg_tile[1] % 64 == 0)"
    else: the products share one wgmma of at most 256 columns, without swap or split_k, and in panels of 64 unless b lies along K; the tile is ${wg_tile}
  grouped-tile:
    holds: "!grouped || cluster == 1 && split_k == 1"
    else: a tile finds its own group, so cluster and split_k must be 1
  quantized-weights:
    holds: "!quantized || dtypes.a in [f16, bf16] && operands.weight_type == dtypes.a && k * operands.bits % 128 == 0"
    else: the weights must be of the type of a, f16 or bf16, but for a last factor, and a row of codes a multiple of 16 bytes; they are ${operands.weight_type}, and k is ${k}
  quantized-tile:
    holds: >-
      !quantized || swap && !repack_b && (code_bytes == 128 || code_bytes == 64) &&
      thread_sums + decoding_registers <= consumer_registers
    else: decoding needs swap, no repack_b, code_bytes of 64 or 128, and ${decoding_registers} registers beside the ${thread_sums} sums of ${wg_tile}
  warp-weights:
    holds: "!warp_mma || decodes_words"
    else: warp_mma is for weights of 4 bits, in groups of a multiple of 32
  window-range:
    holds: "!windows || operands.reach <= farthest_reach && operands.stride <= 8 && !repack_a"
    else: TMA gathers windows that reach ${farthest_reach} pixels with a stride of up to 8, without repack_a; these reach ${operands.reach} with ${operands.stride}
  shared-memory:
    holds: stages >= 2 && shared_bytes <= arch.shared_bytes
    else: the pipeline needs at least 2 stages in ${arch.shared_bytes} bytes, and ${stages} take ${shared_bytes}

variants:
  - {name: m-to-8, when: dynamic.m && m <= 8 && aligned_rows}
  - {name: m-to-32, when: dynamic.m && m <= 32 && aligned_rows}
  - {name: m-to-128, when: dynamic.m && m <= 128 && aligned_rows}
  - {name: m-to-512, when: dynamic.m && m <= 512 && aligned_rows}
  - {name: aligned, when: aligned_rows}

stages:
  - name: repacked
    help: adds an scf.forall that copies an operand to aligned scratch, and turns the product as wgmma needs it
    steps:
      - {pass: "lh-repack{operand=a transpose=${transpose_a} tile=64,64}", when: repack_a}
      - {pass: "lh-repack{operand=b transpose=${b_turns} tile=64,64}", when: repack_b}
      - {pass: lh-cuda-stack-products, when: gated}
      - {pass: canonicalize, when: gated}
      - when: swap
        transform: |
          %product = transform.structured.match ops{["vector.contract"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.cuda.swap_operands %product : (!transform.any_op) -> !transform.any_op

  - name: split-k
    help: shares the K loop of a tile among blocks, and adds an scf.forall that sums their parts
    when: split_k > 1
    passes: ["lh-split-k{parts=${split_k} sum-tile=16,${sum_columns}}", canonicalize]

  - name: persistent
    help: takes each scf.forall, and leaves a gpu.func whose blocks loop over the tiles
    steps:
      - transform: |
          %product = transform.structured.match ops{["vector.contract"]} in %root : (!transform.any_op) -> !transform.any_op
          %tiles = transform.get_parent_op %product {op_name = "scf.forall"} : (!transform.any_op) -> !transform.any_op
          %shifted = transform.lh.cuda.shift_edges %tiles : (!transform.any_op) -> !transform.any_op
          transform.lh.cuda.cluster_tiles %shifted {size = ${cluster}, across = ${cluster_across}}
              : (!transform.any_op) -> !transform.any_op
      - lh-outline-kernels{band=${wg_order}}
      - transform: |
          %product = transform.structured.match ops{["vector.contract"]} in %root : (!transform.any_op) -> !transform.any_op
          %kernel = transform.get_parent_op %product {op_name = "gpu.func"} : (!transform.any_op) -> !transform.any_op
          transform.lh.cuda.persistent_grid %kernel {blocks = ${resident_blocks}, cluster = ${cluster}, across = ${cluster_across}}
              : (!transform.any_op) -> !transform.any_op
      - when: early_start
        transform: |
          %kernels = transform.structured.match ops{["gpu.func"]} in %root : (!transform.any_op) -> !transform.any_op
          %early = transform.lh.cuda.overlap_launch %kernels : (!transform.any_op) -> !transform.any_op
          transform.lh.cuda.spread_blocks %early {sms = ${arch.sms}, shared_bytes = ${arch.shared_bytes}}
              : (!transform.any_op) -> !transform.any_op
      - canonicalize

  - name: pipelined
    help: takes reads of the operands, and leaves a producer that loads them by TMA
    transform: |
      %product = transform.structured.match ops{["vector.contract"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.lh.cuda.pipeline %product {stages = ${stages}} : (!transform.any_op) -> !transform.any_op
    passes: [canonicalize]

  - name: mma
    help: takes the product of tiles in shared memory, and leaves wgmma
    transform: |
      %product = transform.structured.match ops{["vector.contract"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.lh.cuda.mma %product {in_warps = ${warp_mma}} : (!transform.any_op) -> ()
    passes: [canonicalize]

  - name: nvvm
    help: takes an epilogue on whole tiles, and leaves one on each thread's registers
    steps:
      - lh-lower-math{keep=bf16,exp2,maximumf,minimumf}
      - transform: |
          %kernels = transform.structured.match ops{["gpu.func"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.cuda.epilogue %kernels
              {tma_store = ${tma_store}, early_rows = ${consumers <= 2 && late_stores == 0}, late_chunks = ${late_stores},
               shared_bytes = ${arch.shared_bytes}}
              : (!transform.any_op) -> ()
      - lower-affine
      - canonicalize
      - cse

  - name: llvm
    help: takes NVVM, and leaves LLVM IR
    passes:
      - {pass: symbol-dce, when: quantized}
      - convert-scf-to-cf
      - {pass: convert-nvvm-to-llvm, within: gpu.module}
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: "convert-arith-to-llvm{index-bitwidth=32}", within: gpu.module}
      - {pass: convert-ub-to-llvm, within: gpu.module}
      - convert-cf-to-llvm{index-bitwidth=32}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
      - lh-cuda-quick-divisions
    translate: llvm

  - name: ptx
    help: takes LLVM IR, and leaves the PTX that the driver builds
    translate: ptx
