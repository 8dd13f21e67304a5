# Softmax and norms in the sizes of language models, beside oneDNN.
version: 1
workload: {use: softmax, dtype: f32}
schedule: cpu
baselines: [onednn]
measure: {max_time_s: 0.25}
cases:
  - {name: softmax-prompt, workload: {rows: 4096, columns: 4096}}
  - {name: softmax-small, workload: {rows: 128, columns: 768}}
  - {name: softmax-vocabulary, workload: {rows: 8, columns: 128256}}
  - {name: layer-norm-prompt, workload: {use: layer_norm, rows: 4096, columns: 4096, dtype: f32}}
  - {name: layer-norm-small, workload: {use: layer_norm, rows: 128, columns: 768, dtype: f32}}
  - {name: layer-norm-long, workload: {use: layer_norm, rows: 8, columns: 128256, dtype: f32}}
  - {name: rms-norm-prompt, workload: {use: rms_norm, rows: 4096, columns: 4096, dtype: f32}}
  - {name: rms-norm-small, workload: {use: rms_norm, rows: 128, columns: 768, dtype: f32}}
  - {name: rms-norm-long, workload: {use: rms_norm, rows: 8, columns: 128256, dtype: f32}}
