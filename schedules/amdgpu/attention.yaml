# Attention on AMD Instinct: the keys and values pass through LDS, and MFMA makes both products.
version: 1
extends: base/gpu_attention
target: amd

let:
  subgroup: 64
  fits_matrix_engine: kernel.head_dim % 8 == 0 && kernel.value_dim % 8 == 0
  tiles_at_once: 2 * arch.compute_units
  # In LDS, a key takes whole slabs of 64 bytes, and a value whole squares of 16 columns.
  key_bytes: round_up(kernel.head_dim * kernel.element_bytes, 64) + round_up(kernel.value_dim, 16) * kernel.element_bytes
  lds_bytes: kv_tile * key_bytes

params:
  q_tile:
    help: how many queries one workgroup computes; each wave has a multiple of 16
    type: int
    default:
      - {when: not matrix_engine, value: queries_of_teams}
      - {when: kernel.queries <= 64, value: "max(next_pow2(kernel.queries), 16)"}
      # The sums of two squares of queries would not fit a wave's registers.
      - {when: key_bytes > 512 || !kernel.plain, value: 64}
      - {value: 128}
    min: 1
    show: true
  kv_tile:
    help: how many keys one step of the loop takes
    type: int
    default:
      - {when: not matrix_engine, value: keys_of_teams}
      # The next block waits in registers, and few waves have few of those.
      - {when: "key_bytes > 128 * min(waves, 4)", value: 64 / kernel.element_bytes}
      - {value: 128 / kernel.element_bytes}
    show: true
  waves:
    help: how many waves a workgroup has; they share the loads of the keys and values
    type: int
    default: "matrix_engine ? gcd(q_tile / 16, 4) : 1"
    min: 1

rules:
  query-tile:
    holds: "!matrix_engine || waves <= 16 && q_tile % (16 * waves) == 0 && q_tile <= 64 * waves"
    else: each of at most 16 waves has 16, 32, 48 or 64 queries, and ${waves} cannot share ${q_tile} so
  key-tile:
    holds: "!matrix_engine || kv_tile * kernel.element_bytes in [64, 128, 256]"
    else: a column of a block is 64, 128 or 256 bytes, and ${kv_tile} keys are ${kv_tile * kernel.element_bytes}
  lds-size:
    holds: "!matrix_engine || lds_bytes <= arch.lds_bytes"
    else: a block of ${kv_tile} keys and values takes ${lds_bytes} bytes of LDS, and there are ${arch.lds_bytes}

stages:
  - name: kernels
    help: takes linalg, and leaves a gpu.func of MFMAs with a tile for each workgroup, one that joins splits, and their launches
    when: matrix_engine
    passes:
      - lh-amd-attention{chip=${arch.chip} queries=${q_tile} keys=${kv_tile} splits=${splits} waves=${waves}}
      - lower-affine
      - cse
      - canonicalize
      - cse

  - name: llvm
    help: the same kernels as LLVM IR
    passes:
      - lh-amd-loop-kernels
      - canonicalize
      - {pass: "lh-lower-math{keep=exp2,maximumf,minimumf,bf16}", within: gpu.module}
      - cse
      - convert-scf-to-cf
      - {pass: "convert-amdgpu-to-rocdl{chipset=${arch.chip}}", within: gpu.module}
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: "convert-arith-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - {pass: "convert-index-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - {pass: "convert-ub-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - convert-cf-to-llvm{index-bitwidth=${index_bits}}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: isa
    help: the machine code, which is linked to a code object
    translate: isa
