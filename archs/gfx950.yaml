# AMD Instinct MI355X (CDNA 4).
version: 1
extends: gfx942
chip: gfx950
pci_ids: [0x75A3, 0x75B3]

compute_units: 256
clock_ghz: 2.4
memory_gb_per_s: 8000

lds_bytes: 163840
lds_banks: 64
f16_flops_per_cycle: 4096
f64_flops_per_cycle: 128
