lh_library(bundle SOURCES Bundle.cpp Linker.cpp MeasureOptions.cpp USES lh_workload)
