# What the schedules for attention share. docs/internals/attention.md describes the names under `kernel`.
# A schedule that extends this one has the parameters `q_tile` and `kv_tile`, and says how many
# tiles the device runs at a time, as `tiles_at_once`.
version: 1
accepts: attention

let:
  tiles: kernel.batch * ceil_div(kernel.queries, q_tile)
  # A dynamic number of keys is taken to be large.
  key_blocks: "ceil_div(kernel.keys_are_static ? kernel.keys : 4096, kv_tile)"
  idle_places: round_up(tiles, tiles_at_once) - tiles
  wanted_splits:
    - {when: 2 * tiles <= tiles_at_once, value: tiles_at_once / tiles}
    # With many queries, the parts would take longer to store and join than they save.
    - {when: kernel.queries > 16 || 6 * idle_places <= tiles, value: 1}
    - {value: "max(4 * tiles_at_once / tiles, 1)"}
  blocks_in_split: max(ceil_div(key_blocks, wanted_splits), 2)
  index_bits: "kernel.large ? 64 : 32"

params:
  splits:
    help: into how many parts the keys are divided, so that a few queries can fill the device; above 1, a second launch joins the parts
    type: int
    default: "min(ceil_div(key_blocks, blocks_in_split), 64)"
    min: 1
    show: true

rules:
  split-count:
    holds: splits <= 1024
    else: splits is ${splits}, and at most 1024

stages:
  - name: initial
    help: two products with a generic and a linalg.softmax between them, on tensors
