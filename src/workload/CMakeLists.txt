lh_library(workload SOURCES DType.cpp Products.cpp Workload.cpp USES lh_support)
