lh_library(exec USES lh_measure lh_report lh_worker)
