# Intel Arc B390, the largest GPU of Panther Lake (Xe3).
version: 1
extends: lnl
ocloc_device: ptl-h
pci_ids: [0xB080, 0xB082, 0xB084, 0xB086]
xe_cores: 12
clock_ghz: 2.5 # assumed
memory_gb_per_s: 153.6 # assumed
l2_mib: 16 # assumed
l1_kib: 256 # assumed
