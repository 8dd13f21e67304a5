# AMD Instinct MI325X: the same processor as the MI300X, with faster memory.
version: 1
extends: gfx942
pci_ids: [0x74A5, 0x74B9]
memory_gb_per_s: 6000
