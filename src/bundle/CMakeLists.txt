lh_library(bundle USES lh_workload)
