# Workloads that are bound by memory, on an AMD Instinct GPU.
version: 1
schedule: amdgpu
cases:
  - {name: softmax, workload: {use: softmax}}
  - {name: layer_norm, workload: {use: layer_norm}}
  - {name: rms_norm, workload: {use: rms_norm}}
