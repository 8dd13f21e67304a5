# Without LH_FUZZ it is only compiled, so that it is linted and cannot rot.
add_library(lh_fuzzer OBJECT Fuzzer.cpp)
target_link_libraries(lh_fuzzer PUBLIC lh_measure lh_sweep)
lh_start_from(lh_fuzzer lh_standard_headers)
if(LH_FUZZ)
  add_executable(lh-fuzz)
  target_link_libraries(lh-fuzz PRIVATE lh_fuzzer)
  target_link_options(lh-fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
endif()
