# Intel Arc B370, a GPU of Panther Lake (Xe3).
version: 1
extends: ptl
pci_ids: [0xB081, 0xB083, 0xB085, 0xB087]
xe_cores: 10
clock_ghz: 2.4 # assumed
