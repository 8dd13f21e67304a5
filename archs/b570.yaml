# Intel Arc B570 (Battlemage).
version: 1
extends: b580
pci_ids: [0xE20C]
xe_cores: 18
clock_ghz: 2.75 # assumed
memory_gb_per_s: 380 # assumed
l2_mib: 13.5 # assumed
