# Intel Arc Pro B70 (Battlemage).
version: 1
extends: b580
ocloc_device: bmg-g31
pci_ids: [0xE223, 0xE220, 0xE221] # and the same chip without a name
xe_cores: 32
clock_ghz: 2.8
memory_gb_per_s: 608
l2_mib: 24 # assumed
