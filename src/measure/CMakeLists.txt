lh_library(measure USES lh_runtime)
lh_optimize(MatmulReference.cpp Panels.cpp Sums.cpp View.cpp)
