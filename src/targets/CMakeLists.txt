# A sweep asks for millions of estimates. They need no MLIR, and so are optimised.
file(GLOB cost_models CONFIGURE_DEPENDS */CostModel.cpp)
add_library(lh_cost_models STATIC ${cost_models})
target_link_libraries(lh_cost_models PUBLIC lh_config)
lh_use_standard_headers(lh_cost_models)

lh_library(targets MLIR EXCEPT ${cost_models} USES lh_config lh_cost_models lh_passes lh_worker)
target_compile_definitions(lh_targets PRIVATE LH_LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")
target_link_libraries(lh_targets PRIVATE SPIRV-Tools-static)
lh_transform_ops(lh_targets cuda/TransformOps.td CudaTransformOps)
lh_transform_ops(lh_targets cpu/TransformOps.td CpuTransformOps)
lh_transform_ops(lh_targets xe/TransformOps.td XeTransformOps)
