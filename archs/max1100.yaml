# Intel Data Center GPU Max 1100 and 1100C (Ponte Vecchio).
version: 1
extends: b580
ocloc_device: pvc
pci_ids: [0x0BD9, 0x0BDA, 0x0BDB, 0x0B6E]
xe_cores: 56
clock_ghz: 1.55
memory_gb_per_s: 1229
l2_mib: 108
dpas_cycles: 8
l1_kib: 512
l1_bytes_per_cycle: 512
memory_efficiency: 0.7 # assumed
memory_latency_cycles: 900
