lh_library(config USES lh_bundle yaml-cpp::yaml-cpp)
