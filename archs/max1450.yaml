# Intel Data Center GPU Max 1450 (Ponte Vecchio): a Max 1550 at less power. One of two stacks.
version: 1
extends: max1550
pci_ids: [0x0B69]
