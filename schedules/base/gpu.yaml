# What the GPUs share for kernels that are no contraction. Neighbouring work-items take neighbouring
# elements, and a team of them shares each reduction. A schedule that extends this one names the
# target, and defines `subgroup` and `enough_items`. It may redefine the next four names.
version: 1
extends: base/loops

let:
  spanned: 1 # the workgroups that a team spans
  widest_team: 1024 # the most members along a row, while the device has other work
  widest_idle_team: 1024 # and while it has not
  usual_repeat: 1

  # A parameter is a wish. These two are what this kernel can have of it.
  lanes:
    # A single loop stays aligned up to its end, where a narrower vector takes what is left.
    - {when: kernel.reductions == 0 && kernel.rows == kernel.inner && not kernel.gathers, value: width}
    - {when: kernel.inner_is_static, value: "gcd(width, kernel.inner)"}
    - {value: 1}
  members: "kernel.shareable ? min(team, workgroup) : 1"
  keep_bytes: 0 # unrolling keeps a row in registers instead
  index_bits: "kernel.large ? 64 : 32"

  # A window's loads are strided, and coalesce only if neighbouring work-items take neighbouring windows.
  widest: "kernel.gathers && kernel.columns > 1 && !kernel.along ? 1 : min(16 / kernel.element_bytes, 8)"
  # With few results, more work-items are worth more than wide loads.
  starved: "!kernel.along && kernel.inner_columns < 64 && kernel.rows < enough_items * widest"

  # Along a row, a subgroup takes it alone if that is easy on its registers. Else each member has two
  # or three chunks, and more once the team is large.
  chunks: ceil_div(kernel.inner, lanes)
  easy_chunks: "kernel.inner_is_static ? max(16 / lanes, 4) : 8"
  short_chunks: min(16 / lanes, 6) # with fewer, starting the workgroups takes longer than their work
  usual_team:
    - {when: chunks <= easy_chunks * subgroup, value: "min(next_pow2(ceil_div(chunks, short_chunks)), subgroup)"}
    - {when: lanes >= 4 && chunks <= 1024, value: "min(next_pow2(ceil_div(chunks, 3)), 256)"}
    - {value: "next_pow2(ceil_div(chunks, easy_chunks + 1))"}
  idle_team: min(next_pow2(enough_items / max(kernel.rows, 1)), next_pow2(chunks / 2))
  team_along: min(max(min(usual_team, widest_team), idle_team), widest_idle_team)
  # Down columns: as many as fill the device, with at least 8 terms each.
  filling_team: min(next_pow2(enough_items * lanes / max(kernel.rows, 1)), next_pow2(kernel.inner_columns / 16), 128)
  # Short columns that are read several times fit in a team's registers.
  keeping_team: "kernel.reductions > 1 && kernel.inner_columns <= 512 ? next_pow2(kernel.inner_columns / 8) : 1"
  team_across: max(filling_team, keeping_team)

  rounds: "ceil_div(kernel.along ? chunks : kernel.inner_columns, members * spanned)"
  row_items: "members * spanned * (kernel.along ? kernel.rows : kernel.rows / lanes)"

params:
  width:
    help: the most neighbouring elements that a work-item loads at once; a kernel takes the most that divide its size, and 1 for a dynamic size, unless it is a single loop without reductions
    type: int
    default: "starved ? 1 : widest"
    min: 1
    show: true
  team:
    help: how many work-items share one reduction
    type: int
    default:
      - {when: not kernel.shareable, value: 1}
      - {when: kernel.along, value: team_along}
      - {value: team_across}
    min: 1
    show: true
  workgroup:
    help: how many work-items a workgroup has
    type: int
    default: "min(max(256, kernel.along ? team : 4 * team), 1024)"
    min: 1
    show: true
  unroll:
    help: the most vectors of one work-item that are unrolled, so that later passes over the row find them in registers
    type: int
    default:
      - {when: kernel.operations > 64, value: 2}
      - {when: rounds <= 8 && (kernel.inner_is_static || kernel.passes > 1), value: 8}
      - {when: kernel.along && rounds <= 32 && rounds * lanes <= 64, value: 32}
      - {value: "kernel.along ? max(8 / lanes, 4) : 4"} # the row does not fit, and goes by in blocks of so many
    min: 1
  repeat:
    help: how many rows a team takes in turn; what they share, such as a norm's weights, is loaded once
    type: int
    default: usual_repeat
    min: 1
  tile_rows:
    help: the rows of the tile in which a transposed input is read
    type: int
    default: "kernel.transposes ? 16 : 1"
    min: 1

rules:
  vector-width:
    holds: width in [1, 2, 4, 8]
    else: a work-item loads 1, 2, 4 or 8 elements at once, not ${width}
  workgroup-size:
    holds: is_pow2(workgroup) && workgroup >= subgroup && workgroup <= 1024
    else: a workgroup is a power of two from ${subgroup} to 1024, not ${workgroup}
  team-size:
    holds: is_pow2(team)
    else: a team is a power of two, not ${team}
  unrolled-size:
    holds: unroll <= 64
    else: unroll is ${unroll}, and at most 64

stages:
  - name: teams
    help: takes the passes along a row, and leaves loops over the chunks of one member of a team, whose results are combined
    when: kernel.along || members > 1
    transform: |
      %columns = transform.structured.match attributes {columns} in %root : (!transform.any_op) -> !transform.any_op
      transform.lh.loops.share_columns %columns
          {team = ${members}, stride = ${kernel.along ? 1 : workgroup / members}, workgroup = ${workgroup},
           subgroup = ${subgroup}, chunk = ${kernel.along ? lanes : 1}, unroll = ${unroll},
           cluster = ${spanned}}
          : (!transform.any_op) -> !transform.any_op

  - name: vectorized
    help: takes scalar loops, and leaves the one that runs along memory on vectors
    steps:
      - when: kernel.along
        transform: |
          %columns = transform.structured.match attributes {columns} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.vectorize %columns {width = ${lanes}} : (!transform.any_op) -> ()
      - when: not kernel.along
        transform: |
          %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
          transform.lh.loops.vectorize %rows {width = ${lanes}} : (!transform.any_op) -> ()

  - name: threads
    help: takes the scf.parallel, and leaves a gpu.func with a work-item or a team for each trip, which loads each element once, and its launch
    transform: |
      %rows = transform.structured.match ops{["scf.parallel"]} in %root : (!transform.any_op) -> !transform.any_op
      %kernel = transform.lh.loops.map_to_threads %rows
          {workgroup = ${workgroup}, tile_rows = ${tile_rows}, repeat = ${spanned > 1 ? 1 : repeat}}
          : (!transform.any_op) -> !transform.any_op
      // With few rows the time is that of one, so all its loads had better wait side by side.
      transform.lh.loops.reuse_loads %kernel {early = ${row_items <= enough_items && rounds <= 4}}
          : (!transform.any_op) -> ()
    passes: [lower-affine, canonicalize, cse]
