# AMD Instinct MI300A: six of the MI300X's eight chiplets, beside a CPU.
version: 1
extends: gfx942
pci_ids: [0x74A0]
compute_units: 228
chiplets: 6
