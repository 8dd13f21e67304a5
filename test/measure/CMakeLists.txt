add_executable(lh-reference-tests
  MutationTest.cpp Mutations.cpp Payloads.cpp RandomPrograms.cpp ReferenceTest.cpp)
target_include_directories(lh-reference-tests PRIVATE ..)
target_link_libraries(lh-reference-tests PRIVATE lh_compiler lh_measure lh_sweep lh_worker Catch2::Catch2WithMain)
lh_use_mlir_headers(lh-reference-tests)
add_dependencies(lh-reference-tests lh)
add_test(NAME reference COMMAND lh-reference-tests)
set_tests_properties(reference PROPERTIES LABELS "measure;reference")
