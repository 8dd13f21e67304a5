# AMD Instinct MI300X (CDNA 3). docs/internals/amd.md says how the cost model uses each figure.
version: 1
target: amd
chip: gfx942
pci_ids: [0x74A1, 0x74B5] # the card, and its virtual function

compute_units: 304
chiplets: 8
clock_ghz: 2.1
memory_gb_per_s: 5300

# Of one compute unit.
lds_bytes: 65536
lds_banks: 32
f16_flops_per_cycle: 2048
f32_flops_per_cycle: 256
f64_flops_per_cycle: 256

# Not from a data sheet: assumed, and never held against a card.
l2_bytes_per_cycle: 32 # to one compute unit
memory_efficiency: 0.8
memory_latency_cycles: 1200
barrier_cycles: 250 # from a barrier to the first MFMA after it
launch_us: 2
