# Intel Data Center GPU Max 1550 (Ponte Vecchio), with 128 cores.
# The driver shows each of its two stacks as a device, so these are the figures of one.
version: 1
extends: max1100
pci_ids: [0x0BD5, 0x0BD6]
xe_cores: 64
clock_ghz: 1.6 # assumed
memory_gb_per_s: 1638 # assumed
l2_mib: 204 # assumed
