# The GPU of Panther Lake U (Xe3).
version: 1
extends: ptl_h4
ocloc_device: ptl-u
pci_ids: [0xB090]
