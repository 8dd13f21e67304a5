lh_library(sweep USES lh_config lh_report lh_worker)
