# AMD Instinct MI350X: the same processor as the MI355X, with a lower clock.
version: 1
extends: gfx950
pci_ids: [0x75A0, 0x75B0]
clock_ghz: 2.2
