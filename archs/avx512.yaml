# An x86-64 CPU with AVX-512.
version: 1
extends: avx2
features: [avx2, fma, f16c, bmi2, avx512f, avx512bw, avx512dq, avx512vl]
vector_bytes: 64
vector_registers: 32
l2_kib: 1024
l3_bytes_per_cycle: 10
memory_bytes_per_cycle: 4
