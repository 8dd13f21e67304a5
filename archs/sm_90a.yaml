# NVIDIA H100 SXM (Hopper). docs/internals/hopper.md says how the cost model uses each figure.
version: 1
target: cuda
pci_ids: [0x2330]

sms: 132
clock_ghz: 1.98
shared_bytes: 232448 # the most for one block
memory_gb_per_s: 3352

# Fitted to sweeps on this card.
shared_gb_per_s: 230 # of one SM
load_gb_per_s: 225 # from L2 into one SM
store_gb_per_s: 30 # of one SM's epilogue
l2_gb_per_s: 10400
memory_efficiency: 0.87
memory_latency_us: 0.55
step_latency_us: 0.09 # the least time of a K step
launch_us: 0.85

# Fitted to an H200, which has the same processor, by scripts/fit-hopper-model.py.
power_cost: 0.12 # the share of the tensor cores' busy time that the power limit adds
