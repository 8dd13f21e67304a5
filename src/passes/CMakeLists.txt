lh_library(passes MLIR USES lh_support)
