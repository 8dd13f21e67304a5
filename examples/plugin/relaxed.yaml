# The shipped Xe schedule with the plugin's pass in it. It needs --load-plugin relax-maximum.so.
version: 1
extends: xegpu
stages:
  - name: relaxed
    after: vectorized
    help: takes arith.maximumf, and leaves arith.maxnumf
    passes: [relax-maximum]
