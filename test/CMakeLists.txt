find_package(Catch2 REQUIRED)
find_program(LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
# The distribution's own, which is the one that its NumPy is for.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)

lh_simulated_driver(ze_test_card xesim/TestCard.cpp)
lh_simulated_hip(hip_test_card amdcard/TestCard.cpp amdcard/TestBlasLt.cpp)
# Only for the linter: its test builds it, against the kernel headers that come with Intel's driver.
add_library(fake_xe OBJECT EXCLUDE_FROM_ALL xedriver/FakeXe.cpp)
# Likewise: its test builds it against an installation.
add_library(example_plugin OBJECT EXCLUDE_FROM_ALL ../examples/plugin/RelaxMaximum.cpp)
target_link_libraries(example_plugin PRIVATE mlir_libraries)

# They pose as Intel's libraries, on top of the real Level Zero loader.
find_library(ZE_LOADER ze_loader REQUIRED)
add_library(ze_test_loader MODULE runtime/TestLoader.cpp)
add_library(dnnl_test MODULE runtime/TestOneDnn.cpp)
foreach(mock ze_test_loader dnnl_test)
  target_include_directories(${mock} PRIVATE ../src)
  target_link_libraries(${mock} PRIVATE level_zero_headers -Wl,--no-as-needed ${ZE_LOADER})
  set_target_properties(${mock} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lh)
endforeach()

add_library(amx_emulator MODULE amx/Emulator.cpp)
set_target_properties(amx_emulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lh)

file(GLOB card_sources CONFIGURE_DEPENDS cudacard/*.cpp)
list(FILTER card_sources EXCLUDE REGEX Driver.cpp)
add_library(ptx_interpreter STATIC ${card_sources})
lh_use_standard_headers(ptx_interpreter)
target_include_directories(ptx_interpreter PUBLIC .)
target_link_libraries(ptx_interpreter PUBLIC lh_workload)
add_library(cuda_test_card MODULE cudacard/Driver.cpp)
target_link_libraries(cuda_test_card PRIVATE ptx_interpreter)
set_target_properties(cuda_test_card PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lh)

# The tests are not optimised.
lh_header_set(lh_test_headers TestHeaders.h Catch2::Catch2)
target_compile_options(lh_test_headers PRIVATE -O0)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *Test.cpp)
list(FILTER test_sources EXCLUDE REGEX "/measure/(Mutation|Reference)Test") # a program of their own
add_executable(lh-tests ${test_sources})
lh_compile_by_folder(lh-tests ${test_sources})
lh_start_from(lh-tests lh_test_headers)
target_include_directories(lh-tests PRIVATE .)
target_compile_options(lh-tests PRIVATE -O0)
target_link_libraries(lh-tests PRIVATE lh_compiler lh_exec lh_sweep ptx_interpreter Catch2::Catch2WithMain)
add_dependencies(lh-tests lh ze_test_card ze_test_loader dnnl_test)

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

add_executable(lh-call-cost ../benchmarks/CallCost.cpp)
target_link_libraries(lh-call-cost PRIVATE lh_capi lh_runtime)

foreach(program lh-call-cost lh-opencl lh-engine-example lh-in-turns)
  lh_start_from(${program} lh_standard_headers)
endforeach()

add_subdirectory(maths)

add_test(NAME unit COMMAND lh-tests)
add_test(NAME lit COMMAND ${LIT} -sv ${CMAKE_CURRENT_SOURCE_DIR}/lit --param build=${PROJECT_BINARY_DIR}
                          --param llvm=${LLVM_TOOLS_BINARY_DIR})
file(GLOB scenarios CONFIGURE_DEPENDS e2e/test_*.py)
foreach(file ${scenarios})
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME ${name} COMMAND ${PYTHON} -B -m unittest -v ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT LH_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 7200)
endforeach()

# './dev test --quick' runs the tests with the label quick, and those with a label that is a part
# of a changed file's path. So each slow test is labelled with the folders that it guards most.
set(guards_test_amd amd amdgpu)
set(guards_test_attention attention)
set(guards_test_broadcasts rewrite)
set(guards_test_cpu cpu)
set(guards_test_cpu_loops loops cpu)
set(guards_test_cuda cuda cudacard)
set(guards_test_devices runtime)
set(guards_test_dynamic bundle ukernels)
set(guards_test_elementwise maths)
set(guards_test_loop_draws loops)
set(guards_test_manual docs schemas)
set(guards_test_own_mlir payloads)
set(guards_test_packages cmake python)
set(guards_test_payloads payload)
set(guards_test_products operands views)
set(guards_test_programs kernels programs)
set(guards_test_sweeps sweep)
set(guards_test_workbench compiler)
set(guards_test_workloads workloads)
set(guards_test_xe_draws xe xegpu)
set(guards_test_xe_driver xesim runtime)
get_property(names DIRECTORY PROPERTY TESTS)
foreach(name ${names})
  if(NOT DEFINED guards_${name})
    set(guards_${name} quick)
  endif()
  set_property(TEST ${name} PROPERTY LABELS ${name} ${guards_${name}})
endforeach()

# The tests run side by side. These take longest, so they start first, in this order.
set(cost 10000)
foreach(name test_xe_draws test_cpu test_cuda test_amd test_dynamic test_sweeps test_manual test_own_mlir)
  math(EXPR cost "${cost} - 100")
  set_tests_properties(${name} PROPERTIES COST ${cost})
endforeach()

# For scripts/tidy.py.
find_path(CLANG_TIDY_INCLUDE_DIR clang-tidy/ClangTidyCheck.h HINTS /usr/lib/llvm-22/include REQUIRED)
add_library(lh_tidy_scope MODULE ../scripts/TidyScope.cpp)
target_include_directories(lh_tidy_scope SYSTEM PRIVATE ${CLANG_TIDY_INCLUDE_DIR} ${LLVM_INCLUDE_DIRS})
target_compile_options(lh_tidy_scope PRIVATE -O0)
set_target_properties(lh_tidy_scope PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
