# Intel Data Center GPU Max 1350 (Ponte Vecchio), with 112 cores.
# The driver shows each of its two stacks as a device, so these are the figures of one.
version: 1
extends: max1100
pci_ids: [0x0BD7, 0x0BD8]
xe_cores: 56
