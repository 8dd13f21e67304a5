# Softmax and norms in the sizes of language and vision models, beside cuDNN.
version: 1
schedule: cuda
baselines: [cudnn]
measure: {max_time_s: 0.25}
cases:
  - {name: softmax-prompt, workload: {use: softmax, rows: 16384, columns: 4096}}
  - {name: softmax-tokens, workload: {use: softmax, rows: 32, columns: 4096}}
  - {name: softmax-vocabulary, workload: {use: softmax, rows: 512, columns: 128256}}
  - {name: softmax-patches, workload: {use: softmax, rows: 262144, columns: 197}}
  - {name: layer-norm-prompt, workload: {use: layer_norm, rows: 16384, columns: 4096}}
  - {name: layer-norm-tokens, workload: {use: layer_norm, rows: 32, columns: 4096}}
  - {name: layer-norm-narrow, workload: {use: layer_norm, rows: 65536, columns: 768}}
  - {name: rms-norm-prompt, workload: {use: rms_norm, rows: 16384, columns: 4096}}
  - {name: rms-norm-tokens, workload: {use: rms_norm, rows: 32, columns: 4096}}
  - {name: rms-norm-narrow, workload: {use: rms_norm, rows: 65536, columns: 768}}
