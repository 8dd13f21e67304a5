# Shapes that are hard for a tiled kernel, and then the layers of real models, beside cuBLASLt.
version: 1
workload: {use: matmul, dtypes: [bf16, bf16], transpose_b: true}
schedule: cuda
baselines: [cublaslt]
measure: {min_samples: 20, max_time_s: 0.05}
cases:
  - {name: short-k, workload: {sizes: [4096, 4096, 16], transpose_b: false}}
  - {name: attention-values, workload: {sizes: [197, 64, 197], batch: 768, transpose_b: false}}
  - {name: long-k, workload: {sizes: [128, 128, 65536], transpose_b: false}}
  - {name: transposed-a, workload: {sizes: [1024, 1024, 8192], transpose_a: true, transpose_b: false}}
  - {name: narrow-n, workload: {sizes: [8192, 16, 4096], transpose_b: false}}
  - {name: gpt2-vocabulary, workload: {sizes: [2048, 50257, 768]}}
  - {name: llama8b-qkv-1, workload: {sizes: [1, 6144, 4096]}}
  - {name: llama8b-qkv-64, workload: {sizes: [64, 6144, 4096]}}
  - {name: llama8b-qkv-512, workload: {sizes: [512, 6144, 4096]}}
  - {name: llama8b-qkv-2048, workload: {sizes: [2048, 6144, 4096]}}
  - {name: llama8b-down-1, workload: {sizes: [1, 4096, 14336]}}
  - {name: llama8b-down-64, workload: {sizes: [64, 4096, 14336]}}
  - {name: llama8b-down-512, workload: {sizes: [512, 4096, 14336]}}
  - {name: llama8b-down-2048, workload: {sizes: [2048, 4096, 14336]}}
  - {name: llama70b-qkv-8, workload: {sizes: [8, 10240, 8192]}}
  - {name: llama70b-qkv-1024, workload: {sizes: [1024, 10240, 8192]}}
  - {name: llama70b-up-8, workload: {sizes: [8, 28672, 8192]}}
  - {name: llama70b-up-1024, workload: {sizes: [1024, 28672, 8192]}}
  - {name: qwen7b-qkv-4, workload: {sizes: [4, 4608, 3584]}}
  - {name: qwen7b-qkv-192, workload: {sizes: [192, 4608, 3584]}}
  - {name: qwen7b-qkv-1536, workload: {sizes: [1536, 4608, 3584]}}
  - {name: qwen7b-up-4, workload: {sizes: [4, 18944, 3584]}}
  - {name: qwen7b-up-192, workload: {sizes: [192, 18944, 3584]}}
  - {name: qwen7b-up-1536, workload: {sizes: [1536, 18944, 3584]}}
  - {name: gemma2b-up-32, workload: {sizes: [32, 9216, 2304]}}
  - {name: gemma2b-up-768, workload: {sizes: [768, 9216, 2304]}}
  - {name: gemma2b-down-32, workload: {sizes: [32, 2304, 9216]}}
  - {name: gemma2b-down-768, workload: {sizes: [768, 2304, 9216]}}
  - {name: phi3-qkv-16, workload: {sizes: [16, 9216, 3072]}}
  - {name: phi3-qkv-640, workload: {sizes: [640, 9216, 3072]}}
  - {name: phi3-down-16, workload: {sizes: [16, 3072, 8192]}}
  - {name: phi3-down-640, workload: {sizes: [640, 3072, 8192]}}
  - {name: bert-qkv-384, workload: {sizes: [384, 2304, 768]}}
  - {name: bert-qkv-8192, workload: {sizes: [8192, 2304, 768]}}
  - {name: bert-up-384, workload: {sizes: [384, 3072, 768]}}
  - {name: bert-up-8192, workload: {sizes: [8192, 3072, 768]}}
  - {name: bert-down-384, workload: {sizes: [384, 768, 3072]}}
  - {name: bert-down-8192, workload: {sizes: [8192, 768, 3072]}}
  - {name: vit-out-197, workload: {sizes: [197, 1024, 1024]}}
  - {name: vit-out-12608, workload: {sizes: [12608, 1024, 1024]}}
  - {name: vit-up-197, workload: {sizes: [197, 4096, 1024]}}
  - {name: vit-up-12608, workload: {sizes: [12608, 4096, 1024]}}
  - {name: whisper-out-1500, workload: {sizes: [1500, 1280, 1280]}}
  - {name: whisper-up-1500, workload: {sizes: [1500, 5120, 1280]}}
  - {name: llama8b-head-1, workload: {sizes: [1, 128256, 4096]}}
  - {name: llama8b-head-256, workload: {sizes: [256, 128256, 4096]}}
