# The first stages for kernels that are no contraction. docs/internals/generic.md describes the names under
# `kernel`, and the transform ops. A schedule that extends this one defines `keep_bytes`.
version: 1
accepts: generic

stages:
  - name: initial
    help: generics on tensors, all with the same loops

  - name: loops
    help: takes those, and leaves an scf.parallel over the rows, with an scf.for for each pass along a row
    transform: |
      %function = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
      %rows, %columns = transform.lh.loops.from_linalg %function {keep_bytes = ${keep_bytes}}
          : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
      transform.annotate %columns "columns" : !transform.any_op
