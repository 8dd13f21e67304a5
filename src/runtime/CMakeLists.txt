lh_library(runtime USES lh_bundle level_zero_headers ${CMAKE_DL_LIBS})
target_include_directories(lh_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)
# These are timed.
lh_optimize(cpu/CpuDevice.cpp cpu/CpuLauncher.cpp cpu/Peak.cpp cpu/Team.cpp vendors/HostGemm.cpp)
