find_package(Threads REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_path(LEVEL_ZERO_INCLUDE_DIR level_zero/ze_api.h REQUIRED)

add_library(level_zero_headers INTERFACE)
target_include_directories(level_zero_headers SYSTEM INTERFACE ${LEVEL_ZERO_INCLUDE_DIR})

if(NOT LH_COMPILER)
  return()
endif()

find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # before 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()
find_package(SPIRV-Tools REQUIRED)
find_path(SPIRV_HEADERS_INCLUDE_DIR spirv/unified1/spirv.hpp11 REQUIRED)

find_package(MLIR CONFIG REQUIRED HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "lh needs MLIR 22, and ${MLIR_DIR} holds ${LLVM_PACKAGE_VERSION}. "
                      "Point MLIR_DIR at lib/cmake/mlir of an MLIR 22.")
endif()
if(NOT SPIRV IN_LIST LLVM_TARGETS_TO_BUILD)
  message(FATAL_ERROR "The LLVM at ${LLVM_DIR} lacks the SPIR-V back end. "
                      "Rebuild it with SPIRV in LLVM_TARGETS_TO_BUILD.")
endif()

find_program(LH_MLIR_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} ${MLIR_DIR}/../../../bin REQUIRED)

add_library(llvm_libraries INTERFACE)
target_include_directories(llvm_libraries SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
if(LLVM_LINK_LLVM_DYLIB)
  target_link_libraries(llvm_libraries INTERFACE LLVM)
else()
  llvm_map_components_to_libnames(llvm_components ${LLVM_TARGETS_TO_BUILD} orcjit passes irreader)
  target_link_libraries(llvm_libraries INTERFACE ${llvm_components})
endif()
if(NOT LLVM_ENABLE_RTTI)
  # Classes derived from LLVM's would refer to type information that it does not have.
  set(LH_LLVM_SUBCLASS_OPTIONS -fno-rtti)
endif()

option(LH_STATIC_MLIR "Link MLIR's static libraries even where it has a shared one" OFF)
add_library(mlir_libraries INTERFACE)
target_include_directories(mlir_libraries SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS})
if(TARGET MLIR AND NOT LH_STATIC_MLIR)
  target_link_libraries(mlir_libraries INTERFACE MLIR llvm_libraries)
else()
  target_link_libraries(mlir_libraries INTERFACE MLIRRegisterAllDialects MLIRRegisterAllExtensions
                        MLIRRegisterAllPasses MLIROptLib MLIRToLLVMIRTranslationRegistration
                        llvm_libraries)
endif()
