# The files that include MLIR's headers share them precompiled.
add_library(lh_compiler_ir OBJECT
  CodeGen.cpp Compiler.cpp Launches.cpp Registry.cpp
  cpu/CpuTarget.cpp cpu/Groups.cpp cpu/Loops.cpp cpu/MaskedStores.cpp cpu/Pack.cpp cpu/PackGroups.cpp
  cpu/Packer.cpp cpu/Prefetch.cpp cpu/RegisterTiles.cpp cpu/Registers.cpp
  cpu/SharedObject.cpp cpu/SplitEdges.cpp cpu/Threads.cpp cpu/Ukernel.cpp cpu/Unroll.cpp
  cuda/CudaTarget.cpp cuda/Epilogue.cpp cuda/Grid.cpp cuda/Kernels.cpp cuda/Mma.cpp cuda/Pipeline.cpp
  cuda/Ring.cpp cuda/StepPasses.cpp cuda/TileLayout.cpp cuda/TmaStore.cpp cuda/TransformOps.cpp
  passes/ApproximateMath.cpp passes/Float8.cpp passes/OutlineKernels.cpp passes/PieceLowering.cpp passes/Repack.cpp
  passes/Sizes.cpp passes/SplitK.cpp passes/Tiles.cpp passes/Ukernel.cpp passes/VectorizeTiles.cpp
  source/Contraction.cpp source/Epilogue.cpp source/PlainLowering.cpp source/Source.cpp source/SourceFile.cpp source/Span.cpp
  xe/AssignLayouts.cpp xe/Distribute.cpp xe/LowerToLanes.cpp xe/Prefetch.cpp
  xe/Spirv.cpp xe/Surface.cpp xe/Ukernel.cpp
  xe/VectorToXeGPU.cpp xe/XeTarget.cpp xe/XeVMToCalls.cpp)
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE tablegen_includes)
add_custom_command(
  OUTPUT CudaTransformOps.h.inc CudaTransformOps.cpp.inc
  COMMAND ${LH_MLIR_TBLGEN} -gen-op-decls ${tablegen_includes} ${CMAKE_CURRENT_SOURCE_DIR}/cuda/TransformOps.td -o CudaTransformOps.h.inc
  COMMAND ${LH_MLIR_TBLGEN} -gen-op-defs ${tablegen_includes} ${CMAKE_CURRENT_SOURCE_DIR}/cuda/TransformOps.td -o CudaTransformOps.cpp.inc
  DEPENDS cuda/TransformOps.td)
target_sources(lh_compiler_ir PRIVATE CudaTransformOps.h.inc)
# As a system folder, since generated code is not held to our warnings.
set_source_files_properties(cuda/TransformOps.cpp PROPERTIES COMPILE_OPTIONS -isystem${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lh_compiler_ir PRIVATE lh_config mlir_libraries SPIRV-Tools-static)
set_source_files_properties(cpu/SharedObject.cpp PROPERTIES COMPILE_DEFINITIONS LH_LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")
target_precompile_headers(lh_compiler_ir PRIVATE Ir.h)
target_compile_options(lh_compiler_ir PRIVATE -O1 ${LH_LLVM_SUBCLASS_OPTIONS})

lh_library(compiler
  SOURCES Payload.cpp ScheduleText.cpp cpu/CostModel.cpp cuda/CostModel.cpp xe/CostModel.cpp xe/IsaStatistics.cpp
          xe/Ocloc.cpp
  USES lh_config lh_worker)
target_link_libraries(lh_compiler PRIVATE lh_compiler_ir mlir_libraries SPIRV-Tools-static)
