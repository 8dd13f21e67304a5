lh_library(passes MLIR USES lh_expr)
lh_transform_ops(lh_passes loops/TransformOps.td LoopTransformOps)
