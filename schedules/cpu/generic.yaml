# Any kernel on x86-64: vectors along the dimension that lies along memory, and tasks for the threads.
# docs/generic.md describes these parameters.
version: 1
extends: base/loops
target: cpu

let:
  lanes: arch.vector_bytes / max(kernel.element_bytes, 4)
  keep_bytes: "kernel.along ? 524288 : 0" # of the stack, for what is costly to compute twice
  reduces: kernel.columns > 1
  # Several registers hide the latency of a sum. Down long columns, many make a row's part worth fetching.
  one_register: kernel.transposes || (kernel.gathers && reduces) || kernel.operations > 32
  registers_down: "kernel.reductions == 1 && kernel.inner >= 64 * lanes * threads ? 64 : 16"
  registers:
    - {when: one_register, value: 1}
    - {when: not reduces, value: 2}
    - {when: kernel.along || kernel.inner_columns < 256, value: 4}
    - {value: registers_down}
  per_trip: "max(kernel.columns, 1) * (kernel.along ? 1 : width)"
  all_trips: "kernel.along ? kernel.rows : ceil_div(kernel.rows, width)"
  # A task has enough work to pay for handing it out, and each thread gets several.
  least_trips: ceil_div(8192, per_trip)

params:
  threads:
    help: the most threads; a kernel with fewer tasks uses fewer
    type: int
    default: arch.cores
    min: 1
    show: true
    shared: true
  width:
    help: the elements of one vector, which may fill several registers
    type: int
    default: "kernel.inner_is_static ? lanes * registers : lanes"
    min: 1
    show: true
  task:
    help: the rows, or vectors of them, that a thread takes at a time
    type: int
    default: "kernel.dynamic ? least_trips : min(max(least_trips, all_trips / (8 * threads)), 1048576)"
    min: 1
    show: true
  tile_rows:
    help: the rows of the tile in which a transposed input is read
    type: int
    default: "kernel.transposes ? 64 / kernel.element_bytes : 1"
    min: 1

rules:
  vector-width:
    holds: is_pow2(width) && width <= 1024
    else: a vector has a power of two of elements, up to 1024, not ${width}
  thread-count:
    holds: threads <= 4096
    else: threads is ${threads}, and at most 4096

stages:
  - name: vectorized
    help: the loop that runs along memory takes several elements at once
    steps:
      - when: kernel.along
        transform: |
          %columns = transform.structured.match attributes {columns} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.vectorize %columns {width = ${width}} : (!transform.any_op) -> ()
      - when: not kernel.along
        transform: |
          %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.vectorize %rows {width = ${width}} : (!transform.any_op) -> ()

  - name: threads
    help: a gpu.func that runs one task, and its launch
    transform: |
      %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.lh.loops.map_to_tasks %rows {threads = ${threads}, trips = ${task}, tile_rows = ${tile_rows}}
          : (!transform.any_op) -> !transform.any_op
    passes: [lower-affine, canonicalize, cse]

  - name: llvm
    passes:
      - lh-cpu-loop-kernels
      - {pass: lh-lower-math, within: gpu.module}
      - convert-scf-to-cf
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: convert-to-llvm, within: gpu.module}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: asm
    translate: asm
