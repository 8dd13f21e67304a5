# The GPU of Wildcat Lake (Xe3).
version: 1
extends: ptl_h4
ocloc_device: wcl
pci_ids: [0xFD80, 0xFD81]
xe_cores: 2
clock_ghz: 2.6 # assumed
memory_gb_per_s: 60 # assumed
l2_mib: 2 # assumed
