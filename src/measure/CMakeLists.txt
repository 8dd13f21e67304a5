lh_library(measure USES lh_runtime)
lh_optimize(Reference.cpp)
