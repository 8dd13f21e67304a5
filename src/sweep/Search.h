#pragma once

#include "sweep/Plan.h"

namespace lh {

struct Choice {
  Space *space;
  Indices point;
  auto operator<=>(const Choice &) const = default;
};

/// Chooses the points of a workload that are to be tried, by its case's strategy and budget.
/// `measure`, if given, returns the times of the points chosen so far, in their order; without it,
/// or without times, a model search goes by the estimates alone.
using Measure = std::function<std::vector<std::optional<double>>()>;
void search(const WorkloadPoints &candidates, const std::function<void(const Choice &)> &choose,
            const Measure &measure = {});

} // namespace lh
