# The small GPU of Panther Lake H (Xe3).
version: 1
extends: ptl
pci_ids: [0xB08F, 0xB0A0, 0xB0B0]
xe_cores: 4
memory_gb_per_s: 136.5 # assumed
l2_mib: 4 # assumed
