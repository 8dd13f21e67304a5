cmake_minimum_required(VERSION 3.25)
project(lh VERSION 0.1.0 LANGUAGES C CXX)

option(LH_COMPILER "Build lh and the simulator, which need MLIR; off leaves lh-exec alone" ON)
option(LH_TESTS "Build the tests" OFF)
option(LH_FUZZ "Build the fuzzer, with all that it links under ASan and UBSan" OFF)
option(LH_WERROR "Treat warnings as errors, with the compiler that is tested" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lh)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
add_compile_definitions(LH_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# Every compiler has warnings of its own, which must not stop a user's build.
if(LH_WERROR AND CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION MATCHES "^22\\.")
  add_compile_options(-Werror)
endif()

if(LH_FUZZ)
  add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow
                      -fno-sanitize-recover=all)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Libraries.cmake)

add_subdirectory(src)

# The programs look for their data in ../share/lh, in the build tree as in an installed one.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/lh)
foreach(folder archs configs examples schedules schemas templates ukernels workloads)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/lh/${folder} SYMBOLIC)
  install(DIRECTORY ${folder} DESTINATION share/lh)
endforeach()

if(LH_COMPILER)
  include(cmake/Packaging.cmake)
endif()
if(LH_FUZZ OR LH_TESTS)
  add_subdirectory(test/fuzz)
endif()
if(LH_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
