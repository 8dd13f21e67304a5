lh_library(workload USES lh_support)
