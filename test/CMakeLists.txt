find_package(Catch2 REQUIRED)
find_program(LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
# The distribution's own, which is the one that its NumPy is for.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)

lh_simulated_driver(ze_test_card xesim/TestCard.cpp)

file(GLOB card_sources CONFIGURE_DEPENDS cudacard/*.cpp)
list(FILTER card_sources EXCLUDE REGEX "(Driver|Test).cpp")
add_library(ptx_interpreter STATIC ${card_sources})
lh_use_standard_headers(ptx_interpreter)
target_include_directories(ptx_interpreter PUBLIC .)
target_link_libraries(ptx_interpreter PUBLIC lh_workload)
add_library(cuda_test_card MODULE cudacard/Driver.cpp)
target_link_libraries(cuda_test_card PRIVATE ptx_interpreter)
set_target_properties(cuda_test_card PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lh)

add_executable(lh-tests
  compiler/CompilerTest.cpp config/ConfigTest.cpp config/ExpressionTest.cpp config/YamlTest.cpp
  expr/FormulaTest.cpp expr/ScopeTest.cpp measure/CheckTest.cpp measure/TimerTest.cpp runtime/PciTest.cpp support/SupportTest.cpp
  sweep/JournalTest.cpp sweep/SpaceTest.cpp xesim/DriverTest.cpp)
target_include_directories(lh-tests PRIVATE .)
target_compile_options(lh-tests PRIVATE -O0)
target_link_libraries(lh-tests PRIVATE lh_compiler lh_exec lh_sweep ptx_interpreter Catch2::Catch2WithMain)
add_dependencies(lh-tests lh ze_test_card)

add_subdirectory(measure)

# Runs a bundle's SPIR-V on an OpenCL runtime, for the extended tests.
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
add_executable(lh-opencl opencl/OpenClRunner.cpp)
target_include_directories(lh-opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(lh-opencl PRIVATE lh_measure)

add_executable(lh-engine-example ../examples/Engine.cpp)
target_link_libraries(lh-engine-example PRIVATE lh_runtime)

add_executable(lh-in-turns ../benchmarks/InTurns.cpp)
target_link_libraries(lh-in-turns PRIVATE lh_measure)

add_test(NAME unit COMMAND lh-tests)
add_test(NAME lit COMMAND ${LIT} -sv ${CMAKE_CURRENT_SOURCE_DIR}/lit --param build=${PROJECT_BINARY_DIR}
                          --param llvm=${LLVM_TOOLS_BINARY_DIR})
file(GLOB scenarios CONFIGURE_DEPENDS e2e/test_*.py)
foreach(file ${scenarios})
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME ${name} COMMAND ${PYTHON} -B -m unittest -v ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT LH_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 7200)
endforeach()
