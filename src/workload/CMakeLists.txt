lh_library(workload USES lh_expr)
lh_optimize(DType.cpp)
