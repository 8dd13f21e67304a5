# Programs that are bound by memory, at sizes past any cache. The payloads are PyTorch functions as
# torch-mlir exports them. copy_share.py sets the results against the rate of a plain copy.
version: 1
measure: {max_time_s: 0.5}
cases:
  - {name: add_rms_norm, workload: {mlir: payloads/add_rms_norm.mlir}}
  - {name: argmax, workload: {mlir: payloads/argmax.mlir}}
  - {name: column_max, workload: {mlir: payloads/column_max.mlir}}
  - {name: elementwise, workload: {mlir: payloads/elementwise.mlir}}
  - {name: embedding, workload: {mlir: payloads/embedding.mlir}}
  - {name: layer_norm, workload: {mlir: payloads/layer_norm.mlir}}
  - {name: log_softmax_middle, workload: {mlir: payloads/log_softmax_middle.mlir}}
  - {name: matvec, workload: {mlir: payloads/matvec.mlir}}
  - {name: max_pool, workload: {mlir: payloads/max_pool.mlir}}
  - {name: rope, workload: {mlir: payloads/rope.mlir}}
  - {name: row_sum, workload: {mlir: payloads/row_sum.mlir}}
  - {name: softmax, workload: {mlir: payloads/softmax.mlir}}
  - {name: total_mean, workload: {mlir: payloads/total_mean.mlir}}
  - {name: transpose, workload: {mlir: payloads/transpose.mlir}}
