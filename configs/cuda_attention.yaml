# Attention over prompts and images, and the decoding of one token, beside cuDNN.
version: 1
workload: {use: attention}
schedule: cuda
baselines: [cudnn]
measure: {max_time_s: 0.25}
cases:
  - {name: prompt, workload: {q_len: 4096, kv_len: 4096}}
  - {name: prompt-causal, workload: {kv_heads: 8, q_len: 4096, kv_len: 4096, causal: true}}
  - {name: short-prompt-causal, workload: {batch: 1, kv_heads: 8, q_len: 1024, kv_len: 1024, causal: true}}
  - {name: prompt-narrow-heads, workload: {q_len: 4096, kv_len: 4096, head_dim: 64}}
  - {name: patches, workload: {batch: 64, heads: 12, kv_heads: 12, q_len: 197, kv_len: 197, head_dim: 64}}
  - {name: decoding, workload: {batch: 32, kv_heads: 8, q_len: 1, kv_len: 4096}}
  - {name: decoding-long, workload: {batch: 1, kv_heads: 8, q_len: 1, kv_len: 32768}}
