# GEMM on Intel Xe with upstream's transform ops and passes alone. Its stages and parameters are named
# as in xegpu, so that one sweep can take both. Its rules say where MLIR 22 stops.
version: 1
target: xe

let:
  subgroup_grid:
    - wg_tile[0] / sg_tile[0]
    - wg_tile[1] / sg_tile[1]
  subgroups: subgroup_grid[0] * subgroup_grid[1]
  most_subgroups: arch.subgroups_per_core * 128 / registers
  tile_a: ["sg_tile[0]", k_tile]
  tile_b: [k_tile, "sg_tile[1]"]
  # The subgroups that share a prefetch: as many as it has blocks for.
  columns_a: gcd(subgroups, k_tile / gcd(k_tile, prefetch_a[1]))
  columns_b: gcd(subgroups, wg_tile[1] / gcd(wg_tile[1], prefetch_b[1]))
  prefetch_grid_a: ["gcd(subgroups / columns_a, wg_tile[0] / gcd(wg_tile[0], prefetch_a[0]))", columns_a]
  prefetch_grid_b: ["gcd(subgroups / columns_b, k_tile / gcd(k_tile, prefetch_b[0]))", columns_b]
  prefetch_part_a: ["wg_tile[0] / prefetch_grid_a[0]", k_tile / columns_a]
  prefetch_part_b: ["k_tile / prefetch_grid_b[0]", "wg_tile[1] / columns_b"]

params:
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
    choices: pairs([32, 16, 8], [64, 32, 16])
    show: true
  k_tile:
    help: how many values along K one step of the loop takes
    type: int
    default: auto
    choices: [32, 16, 64]
    show: true
  registers:
    help: the registers of a subgroup; a workgroup has up to 64 subgroups with 128, and up to 32 with 256
    type: int
    default: auto
    choices: [256, 128]
  prefetch:
    help: how many prefetches are in flight for each operand; 0 turns them off
    type: int
    default: 1
    min: 0
  prefetch_depth_a: &depth
    help: overrides `prefetch` for one operand
    type: int
    default: prefetch
    min: 0
  prefetch_depth_b: *depth
  prefetch_a: &block
    help: the least part of a prefetch that one subgroup takes, in rows and columns
    type: [int, int]
    default: [8, 32]
    min: 1
  prefetch_b: *block

rules:
  input-types:
    holds: dtypes.a == dtypes.b && dtypes.a in [f16, bf16] && dtypes.acc == f32 && dtypes.out == f32
    else: upstream's lowering multiplies f16 or bf16 into f32, not ${dtypes.a} by ${dtypes.b} into ${dtypes.out}
  one-plain-product:
    holds: not (batched || transpose_a || transpose_b) && len(dynamic.sizes) == 0
    else: upstream's lowering takes one product of static sizes, with no batch and no transposition
  simple-post-ops:
    holds: not ('bias' in post_ops || 'gelu' in post_ops)
    else: upstream's lowering reads no broadcast row and has no erfc, so it cannot do ${post_ops}
  subgroup-tile-shape:
    holds: min(sg_tile) > 0 && sg_tile[0] % 8 == 0 && sg_tile[1] % 16 == 0
    else: DPAS gives 8 rows of 16 columns, and the subgroup tile ${sg_tile} is not made of those
  subgroups-fill-workgroup:
    holds: min(wg_tile) > 0 && wg_tile[0] % sg_tile[0] == 0 && wg_tile[1] % sg_tile[1] == 0
    else: the workgroup tile ${wg_tile} must be a whole number of subgroup tiles ${sg_tile}
  k-tile-depth:
    holds: k_tile > 0 && k_tile % 16 == 0
    else: k_tile is ${k_tile}, and must be a multiple of 16, the depth of one DPAS
  whole-tiles:
    holds: m % wg_tile[0] == 0 && n % wg_tile[1] == 0 && k % k_tile == 0
    else: upstream's lowering has no partial tiles, and ${wg_tile} with ${k_tile} does not divide ${sizes}
  block-access:
    holds: min(n, k) >= 32 && max(m, 4 * n, 2 * k) <= 16777216
    else: a block access needs rows of 64 to 2^24 bytes, and the sizes are ${sizes}
  register-mode:
    holds: registers in [128, 256]
    else: a subgroup has 128 or 256 registers, not ${registers}
  threads-per-workgroup:
    holds: subgroups <= most_subgroups
    else: ${wg_tile} of ${sg_tile} makes ${subgroups} subgroups, and with ${registers} registers a workgroup has at most ${most_subgroups}
  prefetch-shape:
    holds: prefetch_a[0] % 8 == 0 && prefetch_b[0] % 8 == 0 && prefetch_a[1] % 16 == 0 && prefetch_b[1] % 16 == 0
    else: a prefetch moves 8 rows of 16 columns, and ${prefetch_a} or ${prefetch_b} is not made of those

stages:
  - name: initial
    help: a linalg product on tensors, with what is fused after it

  - name: tiled
    help: takes that, and leaves an scf.forall over workgroup tiles with all fused into it, and a K loop inside
    transform: |
      %return = transform.structured.match ops{["func.return"]} in %root : (!transform.any_op) -> !transform.any_op
      %last = transform.get_producer_of_operand %return[0] : (!transform.any_op) -> !transform.any_op
      %tile, %workgroups = transform.structured.fuse %last tile_sizes ${wg_tile} {use_forall}
          : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
      // A mapped loop is not folded away when it has a single trip.
      %mapping = transform.param.constant [#gpu.block<y>, #gpu.block<x>] -> !transform.any_param
      transform.annotate %workgroups "mapping" = %mapping : !transform.any_op, !transform.any_param
      %product = transform.structured.match ops{["linalg.matmul"]} in %workgroups : (!transform.any_op) -> !transform.any_op
      %step, %k_loop = transform.structured.tile_using_for %product tile_sizes [0, 0, ${k_tile}]
          : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    passes: [canonicalize, cse]

  - name: vectorized
    help: takes tiles of linalg, and leaves vector ops, with the sums carried through the K loop
    transform: |
      %function = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
      %vectorized = transform.structured.vectorize_children_and_apply_patterns %function
          {fold_type_extensions_into_contract} : (!transform.any_op) -> !transform.any_op
    passes: [loop-invariant-subset-hoisting, canonicalize, cse]

  - name: bufferized
    help: takes tensors, and leaves transfers on whole memrefs
    passes:
      - eliminate-empty-tensors
      - one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}
      - cse
      - canonicalize
      - fold-memref-alias-ops
      - canonicalize

  - name: xegpu-initial
    help: takes the scf.forall of vector ops, and leaves a gpu.func of XeGPU ops on workgroup tiles
    steps:
      - transform: |
          %workgroups = transform.structured.match ops{["scf.forall"]} in %root : (!transform.any_op) -> !transform.any_op
          %loop = transform.loop.forall_to_parallel %workgroups : (!transform.any_op) -> !transform.any_op
          %mapping = transform.param.constant
              [#gpu.loop_dim_map<processor = block_y, map = (i) -> (i), bound = (i) -> (i)>,
               #gpu.loop_dim_map<processor = block_x, map = (i) -> (i), bound = (i) -> (i)>] -> !transform.any_param
          transform.annotate %loop "mapping" = %mapping : !transform.any_op, !transform.any_param
      - convert-parallel-loops-to-gpu
      - transform: |
          %launch = transform.structured.match ops{["gpu.launch"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.xegpu.set_gpu_launch_threads %launch threads = [${16 * subgroups}, 1, 1] : !transform.any_op
      - lower-affine
      - canonicalize
      - gpu-launch-sink-index-computations
      - gpu-kernel-outlining
      - "xevm-attach-target{${registers == 256 ? 'cmd-options=-ze-opt-large-register-file' : ''}}"
      - {pass: convert-vector-to-xegpu, within: gpu.module}
      - canonicalize
      - cse

  # Nothing may merge equal ops from here until the layouts are spread: a prefetch's descriptor
  # differs from that of its load only by its layout.
  - name: prefetch
    help: takes the loads of the K loop, and leaves it with prefetches of later steps, which all subgroups share
    when: k > k_tile
    steps:
      - when: prefetch_depth_a > 0
        transform: |
          %product = transform.structured.match ops{["xegpu.dpas"]} in %root : (!transform.any_op) -> !transform.any_op
          %a = transform.get_operand %product[0] : (!transform.any_op) -> !transform.any_value
          %ahead = transform.xegpu.insert_prefetch %a nb_prefetch = ${prefetch_depth_a} : (!transform.any_value) -> !transform.any_op
          %prefetches = transform.get_consumers_of_result %ahead[0] : (!transform.any_op) -> !transform.any_op
          transform.foreach %prefetches : !transform.any_op {
          ^bb0(%prefetch: !transform.any_op):
            transform.xegpu.set_op_layout_attr %prefetch
                sg_layout = ${prefetch_grid_a} sg_data = ${prefetch_part_a} inst_data = [8, 16] : !transform.any_op
          }
      - when: prefetch_depth_b > 0
        transform: |
          %product = transform.structured.match ops{["xegpu.dpas"]} in %root : (!transform.any_op) -> !transform.any_op
          %b = transform.get_operand %product[1] : (!transform.any_op) -> !transform.any_value
          %ahead = transform.xegpu.insert_prefetch %b nb_prefetch = ${prefetch_depth_b} : (!transform.any_value) -> !transform.any_op
          %prefetches = transform.get_consumers_of_result %ahead[0] : (!transform.any_op) -> !transform.any_op
          transform.foreach %prefetches : !transform.any_op {
          ^bb0(%prefetch: !transform.any_op):
            transform.xegpu.set_op_layout_attr %prefetch
                sg_layout = ${prefetch_grid_b} sg_data = ${prefetch_part_b} inst_data = [8, 16] : !transform.any_op
          }

  - name: xegpu-wg
    help: takes XeGPU ops without layouts, and leaves each with the part that a subgroup has
    transform: |
      %product = transform.structured.match ops{["xegpu.dpas"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.xegpu.set_op_layout_attr %product index = 0
          sg_layout = ${subgroup_grid} sg_data = ${tile_a} inst_data = [8, 16] : !transform.any_op
      transform.xegpu.set_op_layout_attr %product index = 1
          sg_layout = ${subgroup_grid} sg_data = ${tile_b} inst_data = [16, 16] : !transform.any_op
      transform.xegpu.set_op_layout_attr %product index = 2
          sg_layout = ${subgroup_grid} sg_data = ${sg_tile} inst_data = [8, 16] : !transform.any_op
      %store = transform.structured.match ops{["xegpu.store_nd"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.xegpu.set_op_layout_attr %store
          sg_layout = ${subgroup_grid} sg_data = ${sg_tile} inst_data = [8, 16] : !transform.any_op
    passes:
      - {pass: "xegpu-propagate-layout{layout-kind=subgroup}", within: gpu.module}
      - cse
      - canonicalize

  # From here on these are the passes of gpu-lower-to-xevm-pipeline, without those for the host.
  - name: xegpu-sg
    help: takes workgroup tiles with layouts, and leaves the code of one subgroup, in blocks of one instruction
    passes:
      - {pass: xegpu-wg-to-sg-distribute, within: gpu.module}
      - cse
      - {pass: "xegpu-propagate-layout{layout-kind=inst}", within: gpu.module}
      - {pass: xegpu-blocking, within: gpu.module}
      - canonicalize
      - cse

  - name: xevm
    help: takes a subgroup's blocks, and leaves the block accesses and DPAS of one lane
    passes:
      - {pass: "xegpu-propagate-layout{layout-kind=lane}", within: gpu.module}
      - {pass: xegpu-subgroup-distribute, within: gpu.module}
      - canonicalize
      - cse
      - loop-invariant-code-motion
      - cse
      - {pass: xegpu-vector-linearize, within: gpu.module}
      - {pass: convert-math-to-xevm, within: gpu.module}
      - {pass: convert-xegpu-to-xevm, within: gpu.module}

  - name: llvm
    help: takes XeVM, and leaves optimised LLVM IR that calls Intel's OpenCL builtins
    passes:
      - {pass: "convert-gpu-to-llvm-spv{use-64bit-index}", within: gpu.module}
      - {pass: convert-scf-to-cf, within: gpu.module}
      - {pass: expand-strided-metadata, within: gpu.module}
      - {pass: lower-affine, within: gpu.module}
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-to-llvm, within: gpu.module}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
      - gpu-module-to-binary{format=llvm}
    translate: llvm

  - name: spirv
    help: takes LLVM IR, and leaves the module that the driver builds
    translate: spirv

  - name: isa
    help: takes SPIR-V, and leaves machine code; it needs Intel's offline compiler, and a run does without it
    translate: isa
