lh_library(workload USES lh_support)
lh_optimize(DType.cpp)
