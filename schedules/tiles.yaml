# The stages that the other schedules begin with: from linalg to whole tiles in buffers. A schedule
# that extends this one names the target, and defines wg_tile and k_tile.
version: 1

let:
  tap_step: k_tile # no K step of a convolution spans two taps

params:
  specialize:
    help: whether a workload with dynamic sizes gets the schedule's variants as well as the general kernel
    type: bool
    default: true
    shared: true

stages:
  - name: initial
    help: a linalg product on tensors, with what is fused before and after it

  - name: tiled
    help: takes that, and leaves an scf.forall over workgroup tiles with all fused into it, and a K loop inside
    steps:
      # An operand that is computed or gathered is tiled as if it were stored.
      - {pass: "lh-prepare-views{tap-step=${tap_step}}", when: operands.form != 'plain'}
    transform: |
      %products = transform.structured.match ops{["linalg.matmul", "linalg.batch_matmul"]} in %root
          : (!transform.any_op) -> !transform.any_op
      %function = transform.get_parent_op %products {op_name = "func.func", deduplicate} : (!transform.any_op) -> !transform.any_op
      %return = transform.structured.match ops{["func.return"]} in %function : (!transform.any_op) -> !transform.any_op
      %last = transform.get_producer_of_operand %return[0] : (!transform.any_op) -> !transform.any_op
      %tile, %workgroups = transform.structured.fuse %last
          tile_sizes [${batched ? '1, ' : ''}${wg_tile[0]}, ${wg_tile[1]}] {use_forall}
          : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
      // A mapped loop is not folded away when it has a single trip.
      %mapping = transform.param.constant [${batched ? '#gpu.block<z>, ' : ''}#gpu.block<y>, #gpu.block<x>] -> !transform.any_param
      transform.annotate %workgroups "mapping" = %mapping : !transform.any_op, !transform.any_param
      %product = transform.structured.match ops{["linalg.matmul", "linalg.batch_matmul"]} in %workgroups
          : (!transform.any_op) -> !transform.any_op
      %step, %k_loop = transform.structured.tile_using_for %product
          tile_sizes [${batched ? '0, ' : ''}0, 0, ${k_tile}]
          : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    passes:
      - {pass: resolve-ranked-shaped-type-result-dims, when: len(dynamic.sizes) > 0}
      - canonicalize
      - cse

  - name: vectorized
    help: takes tiles of linalg, and leaves vector ops on whole tiles, whose transfers clip at the edges
    passes:
      - lh-vectorize-tiles{tile=${wg_tile[0]},${wg_tile[1]},${k_tile}}
      - canonicalize
      - cse

  - name: bufferized
    help: takes tensors, and leaves memrefs
    passes:
      - one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}
      - cse
      - canonicalize
      - {pass: lh-resolve-views, when: operands.form != 'plain'}
      - {pass: cse, when: operands.form != 'plain'}
