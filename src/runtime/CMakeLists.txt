lh_library(runtime USES lh_bundle level_zero_headers ${CMAKE_DL_LIBS})
# These are timed.
lh_optimize(cpu/CpuDevice.cpp cpu/Peak.cpp cpu/Team.cpp vendors/HostGemm.cpp)
