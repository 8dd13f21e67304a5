#include "tool/LoadedSizes.h"

#include "config/WorkloadSlots.h"
#include "measure/Npy.h"
#include "tool/Setup.h"

#include <algorithm>

namespace lh {

/// The least value of `name` for which a formula gives `wanted`. Nothing if it does not depend on
/// that name, or on others than it and those that are `known`.
static std::optional<int64_t> solveFor(const std::string &name, const std::string &formula,
                                       int64_t wanted, Sizes known) {
  auto valueAt = [&](int64_t size) {
    known[name] = size;
    return evaluateFormula(formula, known);
  };
  try {
    if (valueAt(1) == valueAt(maxDynamicSize))
      return std::nullopt;
    int64_t low = 1, high = maxDynamicSize;
    while (low < high) {
      int64_t middle = (low + high) / 2;
      if (valueAt(middle) < wanted)
        low = middle + 1;
      else
        high = middle;
    }
    return low;
  } catch (const std::invalid_argument &) {
    return std::nullopt;
  }
}

ConfigOptions withSizesOfTensors(ConfigOptions options, const fs::path &folder) {
  Config config = loadConfig(options);
  const Grid &grid = config.cases.front().grids.front();
  if (config.json.contains("cases") || grid.workloadAxes > 0 ||
      member(config.json, "workload").contains("sizes"))
    return options;
  Env env(grid.schedule->scope.slotCount());
  env.borrow(grid.fixed);
  Workload workload = workloadOf(env);
  std::shared_ptr<const Cut> cut = cutWorkload(workload);
  std::vector<std::string> open = workload.dynamic();
  for (const auto &[name, unit] : cut->units)
    if (!std::ranges::count(open, name))
      open.push_back(name);
  std::erase_if(open, [&](const std::string &name) {
    return member(config.json, "workload").contains(name);
  });
  if (open.empty())
    return options;

  std::vector<std::pair<std::string, int64_t>> dimensions;
  for (const Declaration &input : cut->signature.inputs) {
    fs::path path = folder / (input.name + ".npy");
    std::vector<int64_t> shape = shapeOfNpy(readFile(path), {path});
    for (size_t i = 0; i < std::min(shape.size(), input.shape.size()); ++i)
      dimensions.emplace_back(input.shape[i], shape[i]);
  }
  Sizes known = workload.sizes();
  for (const std::string &name : open)
    known.erase(name);
  // One size may be needed to find another.
  for (size_t round = 0; round < open.size(); ++round)
    for (const std::string &name : open)
      for (const auto &[formula, wanted] : dimensions)
        if (std::optional<int64_t> size =
                known.contains(name) ? std::nullopt : solveFor(name, formula, wanted, known)) {
          known[name] = *size;
          options.sets.push_back(cat("workload.", name, '=', *size));
        }
  return options;
}

} // namespace lh
