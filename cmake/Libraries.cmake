# How the folders of src/ and test/ are compiled. Most of a file's time would go to the headers of
# the standard library, of the JSON library and of MLIR, so each file starts from a
# precompiled set.

# Only the files that lh_optimize names are worth the time of an optimising compiler.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

# So that ccache can tell that two precompiled headers are the same.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

function(lh_header_set name header)
  add_library(${name} OBJECT ${PROJECT_SOURCE_DIR}/cmake/Precompiled.cpp)
  target_link_libraries(${name} PRIVATE nlohmann_json::nlohmann_json ${ARGN})
  target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/${header})
endfunction()

lh_header_set(lh_standard_headers StandardHeaders.h)
if(LH_COMPILER)
  lh_header_set(lh_mlir_headers MlirHeaders.h mlir_libraries)
  set(LH_MLIR_OPTIONS -O0 ${LH_LLVM_SUBCLASS_OPTIONS})
  target_compile_options(lh_mlir_headers PRIVATE ${LH_MLIR_OPTIONS})
endif()

# lh_start_from(TARGET HEADER_SET)
function(lh_start_from target headers)
  target_precompile_headers(${target} REUSE_FROM ${headers})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE) # the headers were compiled for a library
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE -fPIC)
  endif()
endfunction()

# Such files instantiate and optimise the same templates, so several are compiled as one.
function(lh_use_standard_headers target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
  lh_start_from(${target} lh_standard_headers)
endfunction()

# Such code spends its time inside MLIR's own libraries, so it is not optimised.
function(lh_use_mlir_headers target)
  target_link_libraries(${target} PRIVATE mlir_libraries)
  target_compile_options(${target} PRIVATE ${LH_MLIR_OPTIONS})
  lh_start_from(${target} lh_mlir_headers)
endfunction()

# lh_compile_by_folder(TARGET SOURCE...)
# The files of a folder are compiled as one, so their file-local names must differ.
function(lh_compile_by_folder target)
  foreach(source ${ARGN})
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    get_filename_component(folder ${path} DIRECTORY)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# lh_library(NAME [MLIR] [EXCEPT FILE...] USES ...): every source file in and under the current folder.
function(lh_library name)
  cmake_parse_arguments(ARG "MLIR" "" "EXCEPT;USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM sources "" ${ARG_EXCEPT})
  add_library(lh_${name} STATIC ${sources})
  target_include_directories(lh_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(lh_${name} PUBLIC ${ARG_USES})
  if(ARG_MLIR)
    lh_use_mlir_headers(lh_${name})
    lh_compile_by_folder(lh_${name} ${sources})
  else()
    lh_use_standard_headers(lh_${name})
  endif()
endfunction()

# lh_optimize(FILE...): for loops that a user waits for.
function(lh_optimize)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)
  # The headers were compiled at -O1. Clang can be told that this does not matter, but GCC 12 crashes.
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -Xclang=-fno-validate-pch)
  else()
    set_property(SOURCE ${ARGN} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

# What clang-tidy needs of a build, besides the precompiled headers.
add_custom_target(lh_generated_headers)

# lh_transform_ops(LIBRARY FILE.td NAME): generates NAME.h.inc and NAME.cpp.inc.
function(lh_transform_ops library definitions name)
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  set(tablegen ${LH_MLIR_TBLGEN} ${includes} -I${PROJECT_SOURCE_DIR}/src
               ${CMAKE_CURRENT_SOURCE_DIR}/${definitions})
  add_custom_command(
    OUTPUT ${name}.h.inc ${name}.cpp.inc
    COMMAND ${tablegen} -gen-op-decls -o ${name}.h.inc
    COMMAND ${tablegen} -gen-op-defs -o ${name}.cpp.inc
    DEPENDS ${definitions})
  add_custom_target(${name} DEPENDS ${name}.h.inc ${name}.cpp.inc)
  add_dependencies(${library} ${name})
  add_dependencies(lh_generated_headers ${name})
  # As a system folder, since generated code is not held to our warnings.
  target_include_directories(${library} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
