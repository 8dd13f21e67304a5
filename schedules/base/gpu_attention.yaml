# What the GPUs share for attention that their matrix engine does not take: a team of work-items
# computes each query with plain arithmetic. A schedule that extends this one defines `subgroup`, and
# `fits_matrix_engine` for the kernels that its own pass takes.
version: 1
extends: base/attention

let:
  head: max(kernel.head_dim, kernel.value_dim)
  # A member keeps about 8 columns.
  team: min(next_pow2(ceil_div(head, 8)), subgroup)
  queries_of_teams: min(max(next_pow2(kernel.queries), subgroup / team), 128 / team)
  keys_of_teams: "head <= 8 * team ? 4 : 2"

params:
  matrix_engine:
    help: whether the matrix engine multiplies; if not, a team of work-items computes each query with plain arithmetic
    type: bool
    default: fits_matrix_engine

rules:
  matrix-engine:
    holds: "!matrix_engine || fits_matrix_engine"
    else: the matrix engine does not take heads of ${kernel.head_dim} and ${kernel.value_dim} columns in this type
  head-size:
    holds: head <= 256
    else: the sums stay in registers, so a head has at most 256 columns, not ${head}
  whole-teams:
    holds: matrix_engine || q_tile * team % subgroup == 0 && q_tile * team <= 1024 && kv_tile <= 16
    else: >-
      without the matrix engine, the teams of ${team} for q_tile queries must fill whole subgroups of ${subgroup}
      and at most 1024 work-items, and kv_tile is at most 16

stages:
  - name: teams
    help: takes linalg, and leaves a gpu.func with a team for each query, one that joins splits, and their launches
    when: not matrix_engine
    passes:
      - lh-attention-teams{queries=${q_tile} keys=${kv_tile} splits=${splits} team=${team} subgroup=${subgroup}}
      - lower-affine
      - canonicalize
      - cse
