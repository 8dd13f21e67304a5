lh_library(payload MLIR USES lh_config lh_passes)
