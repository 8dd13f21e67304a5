lh_library(measure
  SOURCES Bench.cpp Check.cpp CompositeReference.cpp Inputs.cpp Npy.cpp Reference.cpp Statistics.cpp Tensor.cpp Timer.cpp
  USES lh_runtime)
