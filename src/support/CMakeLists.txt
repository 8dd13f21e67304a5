lh_library(support USES nlohmann_json::nlohmann_json Threads::Threads)
lh_optimize(Sha256.cpp)
