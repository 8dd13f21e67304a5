# An x86-64 CPU with AVX2 and FMA. The default, 'host', is this or avx512, with the machine's caches.
version: 1
target: cpu
features: [avx2, fma, f16c, bmi2]
dot_products: [] # of avx_vnni, avx512_vnni and avx512_bf16; only a kernel that uses one needs it
tune: generic # LLVM's name of the CPU to order the instructions for
vector_bytes: 32
vector_registers: 16
l1_kib: 32
l2_kib: 512
l3_kib: 32768
# For the cost model, of one core. They are assumed: it ranks, and is no prediction.
clock_ghz: 3
l3_bytes_per_cycle: 16
memory_bytes_per_cycle: 6
