lh_library(runtime
  SOURCES Device.cpp Library.cpp Pci.cpp cpu/CpuDevice.cpp cpu/HostMemory.cpp cpu/Peak.cpp cpu/Team.cpp
          vendors/Blas.cpp vendors/HostGemm.cpp vendors/OneDnn.cpp vendors/Vendor.cpp vendors/Xsmm.cpp
          cuda/CublasLt.cpp cuda/CudaDevice.cpp cuda/Driver.cpp
          cuda/Stream.cpp xe/Discovery.cpp xe/LevelZero.cpp xe/XeDevice.cpp xe/XeHardware.cpp
  USES lh_bundle level_zero_headers ${CMAKE_DL_LIBS})
