lh_library(worker USES lh_support)
