lh_library(support
  SOURCES Files.cpp Formula.cpp Host.cpp Json.cpp Parallel.cpp Sha256.cpp Text.cpp
  USES nlohmann_json::nlohmann_json Threads::Threads)
target_compile_definitions(lh_support PUBLIC LH_VERSION="${PROJECT_VERSION}")
