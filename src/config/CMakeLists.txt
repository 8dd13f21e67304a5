lh_library(config
  SOURCES Arch.cpp Axis.cpp Config.cpp Expression.cpp ExpressionParser.cpp Functions.cpp Node.cpp
          Overrides.cpp Parameter.cpp Residue.cpp Schedule.cpp Shipped.cpp Ukernels.cpp WorkloadKeys.cpp Yaml.cpp
  USES lh_bundle yaml-cpp::yaml-cpp)
