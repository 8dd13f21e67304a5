lh_library(targets MLIR HEADERS lh_target_headers USES lh_config lh_passes lh_worker)
target_link_libraries(lh_targets PRIVATE SPIRV-Tools-static)
lh_transform_ops(lh_targets cuda/TransformOps.td CudaTransformOps)
lh_transform_ops(lh_targets cpu/TransformOps.td CpuTransformOps)
lh_transform_ops(lh_targets xe/TransformOps.td XeTransformOps)
set_source_files_properties(CodeGen.cpp PROPERTIES
                            COMPILE_DEFINITIONS LH_LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")
# A sweep asks for millions of estimates.
file(GLOB cost_models CONFIGURE_DEPENDS */CostModel.cpp)
lh_optimize(${cost_models})
