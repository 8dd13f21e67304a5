# Intel Arc B580 (Battlemage). docs/internals/xe.md describes the cost model that uses these figures.
version: 1
target: xe
ocloc_device: bmg
pci_ids: [0xE209, 0xE20B, 0xE202, 0xE20D, 0xE210, 0xE215, 0xE216] # and the same chip without a name

xe_cores: 20
clock_ghz: 2.85
memory_gb_per_s: 456
l2_mib: 18

engines_per_core: 8
subgroups_per_core: 64 # with 128 registers; half as many with 256
dpas_cycles: 16 # of one engine, for 8 rows
l1_kib: 256

# Not from a data sheet: assumed, and held against the measurements in docs/figures.md.
l1_bytes_per_cycle: 256 # of one core
l2_bytes_per_cycle: 48 # to one core
memory_efficiency: 0.95
memory_latency_cycles: 1000
launch_us: 2
