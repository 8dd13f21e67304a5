# Intel Arc Pro B65 (Battlemage).
version: 1
extends: b70
pci_ids: [0xE222]
xe_cores: 20
clock_ghz: 2.4 # assumed
l2_mib: 18 # assumed
