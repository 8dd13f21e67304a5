# GEMM on AMD Instinct: operands staged in swizzled LDS, MFMA, and a pipelined or ping-pong K loop.
# docs/reference/schedules.md describes the format.
version: 1
extends: tiles
target: amd

let:
  quantized: operands.form == 'quantized'
  windows: operands.form == 'windows'
  keeps_k_whole: operands.form in ['gated', 'grouped']
  tap_step: 1 # each lane finds the tap of its own 16 bytes
  # Each chip multiplies only its own 8-bit floats. The copy of an operand converts the others.
  halves: arch.chip == 'gfx942' && dtypes.a == f8e4m3
  widens: "dtypes.a in (arch.chip == 'gfx942' ? [f8e5m2] : [f8e4m3fnuz, f8e5m2fnuz])"
  operand_bytes: "widens ? 2 : bytes(dtypes.a)"
  # A lane loads 16 bytes along K, or 4 elements across it.
  a_needs_repack: "halves || widens || (transpose_a ? m % 4 : k * operand_bytes % 16) != 0"
  b_needs_repack: "halves || widens || (transpose_b ? k * operand_bytes % 16 : n % 4) != 0"
  a_along_k: repack_a || !transpose_a
  b_along_k: repack_b || transpose_b
  # A direct load cannot transpose. The reads from LDS can, for elements of 1 or 2 bytes.
  a_loads_directly: a_along_k || operand_bytes <= 2 && m * operand_bytes % 16 == 0 && wg_tile[0] * operand_bytes % 64 == 0
  b_loads_directly: b_along_k || operand_bytes <= 2 && n * operand_bytes % 16 == 0 && wg_tile[1] * operand_bytes % 64 == 0
  can_load_directly: arch.chip == 'gfx950' && a_loads_directly && b_loads_directly && !quantized
  sum_type:
    - {when: dtypes.a == i8, value: i32}
    - {when: dtypes.a == f64, value: f64}
    - {value: f32}
  waves: (wg_tile[0] / sg_tile[0]) * (wg_tile[1] / sg_tile[1])
  # With scales, a K step has sums of its own.
  sum_registers: "sg_tile[0] * sg_tile[1] * (operands.scaled ? 2 : operands.products) * bytes(dtypes.acc) / 256"
  scale_bytes: "operands.scaled ? 4 * wg_tile[1] : 0"
  lds_bytes: stages * ((wg_tile[0] + operands.products * wg_tile[1]) * k_tile * operand_bytes + scale_bytes)
  # The bytes from the start of a tile to its last element.
  a_reach:
    - {when: windows, value: "1.0 * operand_bytes * operands.channels * operands.pixels * (wg_tile[0] / operands.row_windows + 2)"}
    - {when: a_along_k, value: "1.0 * operand_bytes * min(most.m, wg_tile[0]) * round_up(most.k, 64)"}
    - {value: 1.0 * operand_bytes * k_tile * most.m}
  b_reach:
    - {when: b_along_k, value: "1.0 * operand_bytes * min(most.n, wg_tile[1]) * round_up(most.k, 64)"}
    - {value: 1.0 * operand_bytes * k_tile * most.n}
  tiles: 1.0 * ceil_div(m, wg_tile[0]) * ceil_div(n, wg_tile[1])
  aligned_rows: (!dynamic.n || n % 16 == 0) && (!dynamic.k || k % 16 == 0)

params:
  fuse_operands:
    help: whether gated, quantized and grouped products and convolutions run as one kernel each
    type: bool
    default: true
    shared: true
  wg_tile:
    help: the rows and columns of the result that one workgroup computes, with up to 16 waves
    type: [int, int]
    default: auto
    choices: pairs(sg_tile[0] * [2, 1, 4], sg_tile[1] * [4, 2, 1])
    last_resort: pairs(sg_tile[0] * [1, 2, 3, 4, 8], sg_tile[1] * [1, 2, 3, 4, 8])
    show: true
  sg_tile:
    help: the rows and columns of the result that one wave keeps in registers, in multiples of 16
    type: [int, int]
    default: auto
    choices: pairs([128, 64, 32, 16], [64, 32, 16])
    last_resort: pairs(16 * [1, 2, 3, 4, 5, 6, 7, 8], 16 * [1, 2, 3, 4, 5, 6, 7, 8])
    show: true
  k_tile:
    help: how many values along K one step of the loop takes; they must fill 64, 128 or 256 bytes
    type: int
    default: auto
    choices: "[64, 128, 256] / operand_bytes"
    show: true
  stages:
    help: how many K steps LDS holds; 1 or 2, or 2 to 8 with direct loads, and `ping_pong` needs one more than the least
    type: int
    default: auto
    choices: "direct_loads ? [2, 3, 4] : [2, 1]"
    min: 1
    show: true
  ping_pong:
    help: whether half of the waves multiply while the others move data
    type: bool
    default: auto
    # It pays only where each SIMD has a wave of each half.
    choices: "waves == 8 ? [true, false] : [false]"
    show: true
  direct_loads:
    help: whether the operands are loaded from memory straight into LDS; only gfx950 can
    type: bool
    default: auto
    choices: "can_load_directly ? [true, false] : [false]"
  split_k:
    help: how many workgroups share the K loop of one tile; above 1, a second kernel adds their sums
    type: int
    default: auto
    choices:
      - {when: k < 1024 || keeps_k_whole, value: [1]}
      - {when: 1.0 * m * n * batch > 4.2e6, value: [1]} # the tiles alone fill the card
      - {value: [1, 2, 4, 8, 16]}
    min: 1
  wg_order:
    help: how many rows of tiles are walked together, so that their workgroups share operands in the L2 cache
    type: int
    default: 4
    min: 1
  chiplets:
    help: how many chiplets each get a run of neighbouring tiles; 1 leaves the order as it is
    type: int
    default: arch.chiplets
    min: 1
  repack_a:
    help: whether `a` is first copied to aligned scratch, with its rows along K
    type: bool
    default: a_needs_repack
  repack_b:
    help: whether `b` is first copied to aligned scratch, with its rows along K
    type: bool
    default: b_needs_repack

rules:
  fused-operands:
    holds: fuse_operands || operands.form == 'plain'
    else: fuse_operands is false
  input-types:
    holds: dtypes.a == dtypes.b && (dtypes.a == i8 || !(dtypes.a in [i1, i16, i32, i64]))
    else: MFMA multiplies two matrices of one type of float, or of i8, not ${dtypes.a} by ${dtypes.b}
  accumulator-type:
    holds: dtypes.acc == sum_type
    else: MFMA sums f64 in f64, other floats in f32 and i8 in i32, not ${dtypes.a} in ${dtypes.acc}
  integer-post-ops:
    holds: dtypes.acc != i32 || !needs_floats(post_ops)
    else: integers take only bias, residual, mul, relu and a whole scale, not all of ${post_ops}
  wave-tile-shape:
    holds: min(sg_tile) > 0 && sg_tile[0] % 16 == 0 && sg_tile[1] % 16 == 0
    else: an MFMA gives 16 x 16 sums, and the wave's tile ${sg_tile} is not made of those
  waves-fill-workgroup:
    holds: min(wg_tile) > 0 && wg_tile[0] % sg_tile[0] == 0 && wg_tile[1] % sg_tile[1] == 0
    else: the workgroup's tile ${wg_tile} must be a whole number of waves' tiles ${sg_tile}
  waves-per-workgroup:
    holds: waves <= 16
    else: ${wg_tile} of ${sg_tile} makes ${waves} waves, and a workgroup has at most 16
  accumulator-registers:
    holds: sum_registers <= min(256, 512 / ceil_div(waves, 4) - 32)
    else: the sums of ${sg_tile} take ${sum_registers} registers, and each of ${waves} waves has ${min(256, 512 / ceil_div(waves, 4) - 32)} for them
  k-tile-depth:
    holds: k_tile * operand_bytes in [64, 128, 256]
    else: a K step is 64, 128 or 256 bytes, and ${k_tile} elements are ${k_tile * operand_bytes}
  quantized-weights:
    holds: "!quantized || dtypes.a in [f16, bf16, f32] && operands.weight_type == dtypes.a && operands.group % 16 == 0"
    else: the weights must be of the type of a, f16, bf16 or f32, but for a last factor, and in groups of a multiple of 16; they are ${operands.weight_type}, in groups of ${operands.group}
  quantized-tile:
    holds: "!operands.scaled || operands.group == k || operands.group % k_tile == 0"
    else: a scale is applied to the sums of a K step, so a group of ${operands.group} must be whole steps of ${k_tile}
  window-range:
    holds: "!windows || operands.channels * operand_bytes % 16 == 0 && !halves && !widens"
    else: windows are gathered in the chip's own type, 16 bytes of a pixel at a time; a pixel has ${operands.channels} channels of ${dtypes.a}
  stored-operands:
    holds: "!(windows && repack_a) && !(quantized && repack_b)"
    else: windows and quantized weights are not stored, and so cannot be repacked
  whole-k:
    holds: "!keeps_k_whole || split_k == 1"
    else: a ${operands.form} product cannot split K
  operand-alignment:
    holds: (repack_a || !a_needs_repack) && (repack_b || !b_needs_repack)
    else: operands need the chip's own type, and rows of a multiple of 16 bytes along K or of 4 elements across it; for ${sizes}, leave repack_a and repack_b to their defaults
  direct-loads:
    holds: can_load_directly || !direct_loads
    else: direct loads need gfx950 and weights that are not quantized; an operand that lies across K and is not repacked also needs elements of 1 or 2 bytes, rows of a multiple of 16 bytes and a tile of a multiple of 64; the tile is ${wg_tile}
  ping-pong-waves:
    holds: "!ping_pong || waves % 2 == 0"
    else: ping-pong parts the waves into two halves, and there are ${waves}
  stage-count:
    holds: "stages >= (direct_loads ? 2 : 1) + (ping_pong ? 1 : 0) && stages <= (direct_loads ? 8 : 2)"
    else: loads through registers take 1 or 2 stages and direct ones 2 to 8, and ping-pong one more than the least; there are ${stages}
  lds-size:
    holds: lds_bytes <= arch.lds_bytes
    else: ${stages} stages of ${wg_tile} by ${k_tile} take ${lds_bytes} bytes of LDS, and there are ${arch.lds_bytes}
  split-range:
    holds: split_k <= 64
    else: split_k is ${split_k}, and at most 64
  offset-range:
    holds: "max(n, k, transpose_a ? m : 1) <= 1.6e7 && m <= 1e9 && max(a_reach, b_reach) <= 2147483648.0 && tiles * waves < 6.7e7 && batch <= 65535"
    else: offsets are 32-bit, so a row has at most 1.6e7 elements, a tile's rows 2 GiB, the grid 6.7e7 waves and batch 65535; the sizes are ${sizes}

variants:
  - {name: m-by-16, when: dynamic.m && transpose_a && m % 16 == 0 && aligned_rows}
  - {name: m-to-16, when: dynamic.m && m <= 16 && aligned_rows}
  - {name: m-to-128, when: dynamic.m && m <= 128 && aligned_rows}
  - {name: many-rows, when: dynamic.m && m >= 2048 && aligned_rows}
  - {name: aligned, when: aligned_rows}

stages:
  - name: repacked
    help: adds an scf.forall that copies an operand to aligned scratch, if a lane cannot load it as it lies
    passes:
      - {pass: "lh-repack{operand=a transpose=${transpose_a} tile=64,64 sg-tile=16,64}", when: repack_a}
      - {pass: "lh-repack{operand=b transpose=${!transpose_b} tile=64,64 sg-tile=16,64}", when: repack_b}

  - name: split-k
    help: shares the K loop of a tile among workgroups, and adds an scf.forall that sums their parts
    when: split_k > 1
    passes: ["lh-split-k{parts=${split_k} sum-tile=16,64}", canonicalize]

  - name: recoded
    help: takes the copies of 8-bit floats, and leaves copies that convert to a type that the chip multiplies
    when: halves || widens
    passes: ["lh-amd-recode{to=${halves ? 'f8e4m3fnuz' : 'f16'}}"]

  - name: workgroups
    help: takes each scf.forall, and leaves a gpu.func and its launch, with the tiles in order for the chiplets
    passes:
      - lh-outline-kernels{band=${wg_order}}
      - {pass: "lh-amd-order-for-chiplets{chiplets=${chiplets}}", when: chiplets > 1}
      - canonicalize

  - name: mfma
    help: takes workgroup tiles, and leaves one thread's code, with a K loop of MFMAs through LDS
    passes:
      - >-
        lh-amd-lower-tiles{chip=${arch.chip} sg-tile=${sg_tile} stages=${stages}
        ping-pong=${ping_pong} direct-loads=${direct_loads}}
      - {pass: symbol-dce, when: quantized} # the functions that gave the weights
      - lower-affine
      - cse
      - canonicalize
      - loop-invariant-code-motion
      - cse

  - name: llvm
    help: takes that, and leaves LLVM IR
    passes:
      - {pass: "lh-lower-math{keep=exp2,maximumf,minimumf,bf16}", within: gpu.module}
      - convert-scf-to-cf
      - {pass: "convert-amdgpu-to-rocdl{chipset=${arch.chip}}", within: gpu.module}
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: "convert-arith-to-llvm{index-bitwidth=32}", within: gpu.module}
      - {pass: convert-ub-to-llvm, within: gpu.module}
      - convert-cf-to-llvm{index-bitwidth=32}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: isa
    help: takes LLVM IR, and leaves the machine code, which is linked to a code object
    translate: isa
