# What a dynamic m costs: each size static, dynamic, and dynamic with the general kernel alone.
version: 1
workload: {n: 4096, k: 4096}
schedule: cuda
sweep:
  grid:
    workload.m: [16, 128, 1024]
cases:
  - {name: static}
  - {name: dynamic, workload: {dynamic: [m]}}
  - {name: general, workload: {dynamic: [m]}, specialize: false}
