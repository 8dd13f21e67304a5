lh_library(workload USES lh_expr)
