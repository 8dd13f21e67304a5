# Any kernel on x86-64: vectors along the dimension that lies along memory, and tasks for the threads.
# docs/internals/generic.md describes these parameters.
version: 1
extends: base/loops
target: cpu

let:
  lanes: arch.vector_bytes / max(kernel.element_bytes, 4)
  keep_bytes: "kernel.along ? 524288 : 0" # of the stack, for what is costly to compute twice
  reduces: kernel.columns > 1
  # Transposed inputs are turned over in tiles, unless they are reduced.
  tiled: kernel.transposes && kernel.reductions == 0 && tile_rows > 1
  tile_side: min(tile_rows, 256)
  # A single pass down long columns reads a page or two of each row at a time, if that leaves work for all threads.
  sweeps_down: reduces && !kernel.along && kernel.passes == 1 && kernel.inner_columns == kernel.columns
  strips_per_row: "max(ceil_div(kernel.inner * kernel.element_bytes, 8192), ceil_div(threads * kernel.inner, max(kernel.rows, 1)), 1)"
  widest_strip: 64 * ceil_div(kernel.inner, 64 * strips_per_row)
  in_strips: sweeps_down && strip > 0
  rows_together: "kernel.operations > 16 ? 2 : 8"
  on_columns: kernel.along || tiled || in_strips
  # A vector that lies across the joint of two tensors is loaded lane by lane.
  has_odd_joint: kernel.gathers && kernel.inner % (8 * lanes) != 0
  # Several registers hide the latency of a sum. Down long columns, many make a row's part worth fetching.
  one_register: (kernel.transposes && reduces) || (kernel.gathers && reduces) || kernel.operations > 32
  registers_down: "kernel.reductions > 1 ? 8 : kernel.inner >= 64 * lanes * threads ? 32 : 16"
  registers:
    # Its even and its odd elements each fill registers of their own, and its roundings make long chains.
    - {when: kernel.in_bf16 && !reduces && !kernel.transposes, value: "has_odd_joint ? 2 : 4"}
    - {when: one_register, value: 1}
    - {when: in_strips, value: "8 / min(kernel.element_bytes, 4)"}
    - {when: tiled, value: 4}
    - {when: kernel.along && interleave > 2, value: 1}
    - {when: not reduces && kernel.gathers && kernel.element_bytes != 2, value: 2}
    - {when: not reduces && has_odd_joint, value: 1}
    - {when: not reduces, value: 4}
    - {when: kernel.along || kernel.inner_columns < 256, value: 4}
    - {value: registers_down}
  rows_per_trip:
    - {when: kernel.along, value: interleave}
    - {when: tiled, value: "tile_side * min(tile_side, max(kernel.inner, 1))"}
    - {when: in_strips, value: strip * interleave}
    - {value: width * interleave}
  per_trip: max(kernel.columns, 1) * rows_per_trip
  all_trips: ceil_div(kernel.rows, rows_per_trip)
  # A task has enough work to pay for handing it out, and more unless a thread would then idle.
  least_trips: ceil_div(8192, per_trip)
  ample_trips: min(8 * least_trips, ceil_div(all_trips, threads))

params:
  threads:
    help: the most threads to use; a kernel with fewer tasks uses fewer
    type: int
    default: arch.cores
    min: 1
    show: true
    shared: true
  width:
    help: how many elements one vector has; it may fill several registers
    type: int
    default: "kernel.inner_is_static ? lanes * registers : lanes"
    min: 1
    show: true
  task:
    help: how many rows, or vectors of rows, a thread takes at a time
    type: int
    default: "kernel.dynamic ? least_trips : min(max(least_trips, ample_trips, all_trips / (8 * threads)), 1048576)"
    min: 1
    show: true
  tile_rows:
    help: the rows of the tile in which a transposed input is read
    type: int
    default:
      - {when: not kernel.transposes, value: 1}
      - {when: reduces, value: 64 / kernel.element_bytes}
      - {value: "min(512 / kernel.element_bytes, 256)"}
    min: 1
  strip:
    help: how many columns a single pass down them takes at a time, with its results on the stack; with 0 they stay in registers
    type: int
    default:
      - {when: not sweeps_down || kernel.gathers || kernel.transposes || kernel.columns < 16, value: 0}
      - {when: widest_strip * kernel.element_bytes < 1024, value: 0}
      - {value: widest_strip}
    min: 0
  read_ahead:
    help: how many bytes ahead of its loads a kernel with windows or with a single pass prefetches; 0 turns that off
    type: int
    default:
      - {when: kernel.along, value: "kernel.passes == 1 ? 512 : 0"}
      - {when: kernel.gathers && reduces, value: 4096}
      - {value: 0}
    min: 0
  prefetch:
    help: how many rows ahead to prefetch, or how many steps down a column; 0 turns that off
    type: int
    default:
      # A longer row would push the one before it out of the second level.
      - {when: kernel.along, value: "kernel.columns * kernel.element_bytes <= arch.l2_kib * 256 ? 1 : 0"}
      - {when: kernel.inner_columns >= 64, value: 4}
      - {value: 0}
    min: 0
  interleave:
    help: the most rows, far apart in memory, that a thread reads side by side
    type: int
    default: "kernel.along && kernel.passes == 1 && kernel.columns >= 256 && kernel.rows >= 16 * threads && not one_register ? 4 : 1"
    min: 1
  share_tables:
    help: the most rows that a thread takes side by side because they read the same part of a large input
    type: int
    # It pays for f16, which is slow to widen. A streamed store must fill its line before the next row's comes.
    default: "!reduces && !tiled && kernel.element_bytes == 2 && !kernel.in_bf16 && width >= 32 && kernel.operations <= 32 ? 4 : 1"
    min: 1
  stream:
    help: whether the results are stored without going through the caches
    type: bool
    # Such results would be gone from the cache before the next kernel came.
    default: "!kernel.dynamic && kernel.inner >= 32 && kernel.written_bytes >= arch.l3_kib * 256"

rules:
  vector-width:
    holds: is_pow2(width) && width <= 1024
    else: a vector has a power of two of elements, up to 1024, not ${width}
  interleaved-rows:
    holds: interleave * share_tables <= 64 && interleave <= 16
    else: interleave is ${interleave}, and at most 16; with share_tables, ${share_tables}, at most 64 rows go side by side
  strip-width:
    holds: strip <= 8192
    else: strip is ${strip}, and at most 8192
  thread-count:
    holds: threads <= 4096
    else: threads is ${threads}, and at most 4096

stages:
  - name: tiled
    help: takes the loops, and leaves them tiled, with a transposed copy on the stack of each input that lies across the result
    when: tiled
    transform: |
      %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
      %tiles, %columns = transform.lh.loops.tile_transposes %rows {side = ${tile_side}}
          : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
      transform.annotate %columns "columns" : !transform.any_op

  - name: vectorized
    help: takes scalar loops, and leaves the one that runs along memory on vectors
    steps:
      - when: kernel.along || tiled
        transform: |
          %columns = transform.structured.match attributes {columns} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.vectorize %columns {width = ${width}, sum_width = ${lanes}} : (!transform.any_op) -> ()
      - when: in_strips
        transform: |
          %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
          %strips, %columns = transform.lh.loops.sweep_strips %rows {strip = ${strip}, together = ${rows_together}}
              : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
          transform.lh.loops.vectorize %columns {width = ${width}} : (!transform.any_op) -> ()
      - when: not on_columns
        transform: |
          %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.vectorize %rows {width = ${width}, windows = ${kernel.gathers && width <= (reduces ? 16 : 64)}}
              : (!transform.any_op) -> ()

  - name: streams
    help: takes the loops, and leaves them with columns on the stack, prefetches, stores that pass the caches by, and rows side by side
    steps:
      - when: not kernel.along && kernel.passes > 1
        transform: |
          %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.keep_columns %rows {bytes = 524288} : (!transform.any_op) -> ()
      - when: read_ahead > 0
        transform: |
          %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.read_ahead %rows {bytes = ${read_ahead}, cached_bytes = ${arch.l3_kib * 256}}
              : (!transform.any_op) -> ()
      - when: prefetch > 0 && reduces && !in_strips
        transform: |
          %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.prefetch %rows {ahead = ${prefetch}} : (!transform.any_op) -> ()
      - when: stream
        transform: |
          %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.stream_stores %rows : (!transform.any_op) -> ()
      - when: interleave > 1
        transform: |
          %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.interleave %rows {most = ${interleave}} : (!transform.any_op) -> ()
      - when: share_tables > 1
        transform: |
          %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.share_tables %rows {most = ${share_tables}, cached_bytes = ${arch.l2_kib * 512}}
              : (!transform.any_op) -> ()

  - name: threads
    help: takes the scf.parallel, and leaves a gpu.func that runs one task, and its launch
    transform: |
      %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.lh.loops.map_to_tasks %rows
          {threads = ${threads}, trips = ${task}, tile_rows = ${tiled ? 1 : tile_rows}}
          : (!transform.any_op) -> !transform.any_op
    passes: [lower-affine, canonicalize, cse]

  - name: llvm
    help: takes the gpu.func of loops, and leaves LLVM IR
    passes:
      - lh-cpu-loop-kernels
      - {pass: "lh-lower-math{keep=bf16}", within: gpu.module}
      - lh-cpu-bf16-pairs{lanes=${arch.vector_bytes / 4}}
      - {pass: lh-lower-math, within: gpu.module}
      - convert-scf-to-cf
      - {pass: convert-vector-to-llvm, within: gpu.module}
      - {pass: convert-math-to-llvm, within: gpu.module}
      - {pass: convert-to-llvm, within: gpu.module}
      - {pass: reconcile-unrealized-casts, within: gpu.module}
    translate: llvm

  - name: asm
    help: takes LLVM IR, and leaves a shared object
    translate: asm
