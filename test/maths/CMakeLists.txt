find_program(LLC llc HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
add_executable(lh-maths-tests Bounds.cpp Lowered.cpp TestCard.cpp Values.cpp)
lh_use_mlir_headers(lh-maths-tests)
set_source_files_properties(TestCard.cpp PROPERTIES COMPILE_DEFINITIONS
                            "LH_LLC=\"${LLC}\";LH_SCALAR_KERNELS=\"${CMAKE_CURRENT_SOURCE_DIR}/kernels.ll\"")
target_link_libraries(lh-maths-tests PRIVATE lh_targets ptx_interpreter SPIRV-Tools-static Catch2::Catch2WithMain)
add_test(NAME maths COMMAND lh-maths-tests)
set_tests_properties(maths PROPERTIES LABELS maths)
