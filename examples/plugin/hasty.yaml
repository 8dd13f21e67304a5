# The tutorial's first try at the same, with sed, and with a mistake. It needs --tool sed=sed.
version: 1
extends: xegpu
stages:
  - {name: tidied, after: tiled, passes: [canonicalize, cse]}
  - {name: relaxed, after: vectorized, tool: sed, args: [s/arith.maximumf/arith.minnumf/]}
  - {name: hoisted, after: prefetch, passes: [loop-invariant-code-motion]}
