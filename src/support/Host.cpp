#include "support/Host.h"

#include "support/Text.h"

#include <algorithm>
#include <fstream>
#include <set>
#include <unistd.h>

namespace lh {

/// The kernel lists only what it lets programs use.
static std::string cpuInfo(const std::string &key) {
  std::ifstream file(environment("LH_CPUINFO", "/proc/cpuinfo"));
  for (std::string line; std::getline(file, line);)
    if (size_t colon = line.find(':');
        colon != std::string::npos && trim(line.substr(0, colon)) == key)
      return trim(line.substr(colon + 1));
  return "";
}

std::string hostCpuName() { return cpuInfo("model name"); }

bool hostHas(const std::string &feature) {
  static const std::set<std::string> flags = [] {
    std::vector<std::string> words = split(cpuInfo("flags"), ' ');
    return std::set(words.begin(), words.end());
  }();
  return flags.contains(feature);
}

int64_t hostCacheBytes(int level) {
  // sysconf adds up the last level of every chiplet, of which a core sees one.
  for (int index = 0; index < 8; ++index) {
    std::string folder = cat("/sys/devices/system/cpu/cpu0/cache/index", index, '/'), type;
    int64_t found = 0, kib = 0;
    if (std::ifstream(folder + "level") >> found && found == level &&
        std::ifstream(folder + "type") >> type && type != "Instruction" &&
        std::ifstream(folder + "size") >> kib)
      return kib * 1024;
  }
  constexpr int names[] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE};
  return std::max<int64_t>(sysconf(names[level - 1]), 0);
}

uint64_t hostMemoryBytes() {
  uint64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), allowed = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> allowed ? std::min(installed, allowed)
                                                               : installed;
}

std::vector<std::string> variablesStartingWith(std::string_view prefix) {
  std::vector<std::string> entries;
  for (char **entry = environ; *entry; ++entry)
    if (std::string_view(*entry).starts_with(prefix))
      entries.emplace_back(*entry);
  std::ranges::sort(entries);
  return entries;
}

} // namespace lh
