# Any kernel on Hopper. base/gpu has the parameters and the stages up to the launch.
version: 1
extends: base/gpu
target: cuda

let:
  subgroup: 32
  enough_items: arch.sms * 1024
  # A row that one block's registers cannot hold takes a cluster, as does a long one among few.
  overflows: kernel.passes > 1 && chunks > 512 * 2 * easy_chunks
  is_lonely: "kernel.rows * (kernel.passes > 1 ? 4 : 2) <= arch.sms && chunks > 512 * easy_chunks"
  # Several blocks on an SM let one load while another computes.
  widest_team:
    - {when: is_lonely && chunks <= 8 * 256 * easy_chunks, value: 256}
    - {when: not is_lonely && overflows && chunks <= 8 * 256 * 2 * easy_chunks, value: 256}
    - {value: 512}
  widest_idle_team: "overflows || is_lonely ? widest_team : 1024"
  spanned: "kernel.along && members == workgroup ? cluster : 1"

params:
  cluster:
    help: how many blocks share one row; 1, 2, 4 or 8. It counts only if the team fills a block, and `repeat` is then 1
    type: int
    default:
      - {when: kernel.along && is_lonely, value: 8}
      - {when: kernel.along && overflows, value: "min(next_pow2(ceil_div(chunks, 2 * easy_chunks * team)), 8)"}
      - {value: 1}
    min: 1
  early_start:
    help: whether a kernel may set itself up while the one before it ends
    type: bool
    default: true

rules:
  cluster-size:
    holds: cluster in [1, 2, 4, 8]
    else: a cluster has 1, 2, 4 or 8 blocks, not ${cluster}

stages:
  - name: overlapped
    help: the kernel starts early, and waits for the one before it until it touches memory
    when: early_start
    transform: |
      %kernel = transform.structured.match ops{["gpu.func"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.lh.cuda.overlap_launch %kernel : (!transform.any_op) -> !transform.any_op

  - name: llvm
    help: takes the gpu.func of loops, and leaves LLVM IR
    passes:
      - lh-cuda-loop-kernels
      - canonicalize
      - {pass: "lh-lower-math{keep=exp2,maximumf,minimumf,bf16}", within: gpu.module}
      - cse
      - convert-scf-to-cf
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: "convert-arith-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - {pass: "convert-index-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - {pass: "convert-ub-to-llvm{index-bitwidth=${index_bits}}", within: gpu.module}
      - convert-cf-to-llvm{index-bitwidth=${index_bits}}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
      - lh-cuda-quick-divisions
    translate: llvm

  - name: ptx
    help: takes LLVM IR, and leaves the PTX that the driver builds
    translate: ptx
