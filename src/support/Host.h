#pragma once

// The CPU that this process runs on.

#include <cstdint>
#include <string>
#include <vector>

namespace lh {

std::string hostCpuName();
/// By LLVM's name for it, such as "avx2"; false for one that is not known here.
bool hostHas(const std::string &feature);
/// Of one cache for data, from level 1 to 3; 0 if there is none.
int64_t hostCacheBytes(int level);
/// What is installed, or less where a control group says so.
uint64_t hostMemoryBytes();

/// The environment's NAME=VALUE entries whose names start with `prefix`, sorted.
std::vector<std::string> variablesStartingWith(std::string_view prefix);

} // namespace lh
