# Attention over a prompt and an image, and the decoding of one token, beside oneDNN.
version: 1
workload: {use: attention, batch: 1, dtype: f32}
schedule: cpu
baselines: [onednn]
measure: {max_time_s: 0.25}
cases:
  - {name: prompt-causal, workload: {heads: 12, kv_heads: 12, q_len: 1024, kv_len: 1024, head_dim: 64, causal: true}}
  - {name: patches, workload: {heads: 12, kv_heads: 12, q_len: 197, kv_len: 197, head_dim: 64}}
  - {name: decoding, workload: {heads: 32, kv_heads: 8, q_len: 1, kv_len: 4096, head_dim: 128}}
