# Attention on Hopper: TMA brings the keys and values, and wgmma makes both products.
version: 1
extends: base/gpu_attention
target: cuda

let:
  subgroup: 32
  fits_matrix_engine: kernel.element_bytes == 2 && kernel.head_dim % 8 == 0 && kernel.value_dim % 8 == 0
  tiles_at_once: arch.sms
  wanted_splits:
    - {when: not matrix_engine, value: "ceil_div(4 * arch.sms, tiles)"}
    # Decoding needs most SMs to reach the memory's rate, and may have two blocks on each.
    - {when: q_tile == 64, value: "ceil_div(9 * arch.sms / 10, tiles)"}
    - {value: "max(arch.sms / tiles, 1)"}
  all_tiles: tiles * splits
  leaves_sms_idle: 12 * (round_up(all_tiles, arch.sms) - all_tiles) > all_tiles # in the last wave
  # A long decoding in full waves keeps memory busiest with small steps.
  has_full_waves: tiles > arch.sms && 12 * (round_up(tiles, arch.sms) - tiles) <= tiles
  streams_many_tiles: q_tile == 64 && has_full_waves && kernel.plain && head > 96 && head <= 128 && kernel.keys >= 1024
  # The queries that the busiest SM goes through, with tiles of either height.
  turns_by_128: 128 * ceil_div(kernel.batch * ceil_div(kernel.queries, 128), arch.sms)
  turns_by_192: 192 * ceil_div(kernel.batch * ceil_div(kernel.queries, 192), arch.sms)
  # What a thread keeps across a block: its sums, scores and weights, and perhaps its queries.
  kept_registers: "kernel.value_dim / 2 + 3 * kv_tile / 4"
  query_registers: round_up(kernel.head_dim, 16) / 4
  spare_registers: "(q_tile == 192 ? 160 : 240) - (kernel.plain ? 28 : 64)"
  key_row_bytes: 2 * round_up(kernel.head_dim, 64)
  stage_bytes: kv_tile * (key_row_bytes + 2 * round_up(kernel.value_dim, 64))
  # Each ring ends in its barriers.
  room_for_stages: arch.shared_bytes - q_tile * key_row_bytes - 2048
  block_bytes: kv_stages * stage_bytes + q_tile * key_row_bytes + 2048

params:
  q_tile:
    help: how many queries a block computes at a time; each 64 have a warpgroup
    type: int
    default:
      - {when: not matrix_engine, value: queries_of_teams}
      - {when: kernel.queries <= 64, value: 64}
      # A small head leaves the tensor cores waiting for the softmax, which a third warpgroup hides.
      - when: "head <= 64 && kernel.plain && kernel.keys >= (kernel.skips ? 8192 : 256) && 6 * turns_by_192 < 7 * turns_by_128"
        value: 192
      - {value: 128}
    show: true
  kv_tile:
    help: how many keys one step of the loop takes
    type: int
    default:
      - {when: not matrix_engine, value: keys_of_teams}
      - {when: streams_many_tiles, value: 32}
      - {when: head > 160 || !kernel.plain || q_tile == 64, value: 64}
      - {when: head > 128, value: 96}
      - {when: not kernel.keys_are_static, value: 128}
      # As few blocks as with 128 keys, and no more padding than they need.
      - {value: "round_up(ceil_div(kernel.keys, ceil_div(kernel.keys, 128)), 16)"}
    min: 1
    show: true
  kv_stages:
    help: how many steps of keys, and of values, shared memory holds
    type: int
    # With more than 64 KiB in flight for each block, memory answers more slowly.
    default:
      - {when: streams_many_tiles && kv_tile == 32, value: 3}
      - {value: "max(min(room_for_stages / stage_bytes, q_tile == 64 ? min(max(65536 / stage_bytes, 2), 4) : 2), 1)"}
    min: 1
  blocks_per_sm:
    help: how many blocks an SM runs at a time; 2 needs a `q_tile` of 64
    type: int
    default:
      - {when: q_tile != 64 || 2 * block_bytes > arch.shared_bytes || all_tiles <= arch.sms, value: 1}
      - {when: leaves_sms_idle, value: 2}
      - {value: 1}
  q_in_registers:
    help: whether the queries stay in registers, and not in shared memory
    type: bool
    default: q_tile < 192 && kept_registers + query_registers <= spare_registers
  ping_pong:
    help: whether the warpgroups start their products in turns
    type: bool
    default: true
  pair_tiles:
    help: whether a block takes a long and a short tile at a time, where a mask skips keys
    type: bool
    default: kernel.skips && splits == 1 && tiles > arch.sms && kernel.queries > q_tile
  early_start:
    help: whether a kernel may set itself up while the one before it ends
    type: bool
    default: true

rules:
  query-tile:
    holds: "!matrix_engine || q_tile in [64, 128, 192]"
    else: q_tile is 64, 128 or 192, not ${q_tile}
  key-tile:
    holds: "!matrix_engine || kv_tile % 16 == 0 && kv_tile <= 256"
    else: kv_tile is a multiple of 16 up to 256, not ${kv_tile}
  registers:
    holds: "!matrix_engine || kernel.value_dim / 2 + kv_tile / 2 <= (q_tile == 192 ? 128 : 208)"
    else: the sums and scores of a thread do not fit its registers; lower kv_tile or q_tile
  blocks-per-sm:
    holds: blocks_per_sm == 1 || blocks_per_sm == 2 && q_tile == 64
    else: an SM has the registers for one block, or for two with a q_tile of 64
  shared-memory:
    holds: "!matrix_engine || kv_stages * stage_bytes <= room_for_stages"
    else: ${kv_stages} stages take ${kv_stages * stage_bytes} bytes, and ${room_for_stages} are left; lower kv_stages or kv_tile

stages:
  - name: kernels
    help: takes linalg, and leaves a gpu.func of NVVM ops with a producer and its consumers, one that joins splits, and their launches
    when: matrix_engine
    passes:
      - >-
        lh-cuda-attention{queries=${q_tile} keys=${kv_tile} splits=${splits} stages=${kv_stages} sms=${arch.sms}
        blocks-per-sm=${blocks_per_sm} pairs=${pair_tiles} queries-in-registers=${q_in_registers} ping-pong=${ping_pong}
        early-start=${early_start}}
      - lower-affine
      - canonicalize
      - cse

  - name: llvm
    help: the same kernels as LLVM IR
    passes:
      - lh-cuda-loop-kernels
      - {pass: "lh-lower-math{keep=exp2,maximumf,minimumf,bf16}", within: gpu.module}
      - cse
      - convert-scf-to-cf
      - {pass: convert-nvvm-to-llvm, within: gpu.module}
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: "convert-arith-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - {pass: "convert-index-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - {pass: "convert-ub-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - convert-cf-to-llvm{index-bitwidth=${index_bits}}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: ptx
    help: the PTX that the driver builds
    translate: ptx
