lh_library(compiler MLIR USES lh_payload lh_targets)
