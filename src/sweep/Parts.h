#pragma once

#include "config/Estimate.h"

namespace lh {

/// What must be compiled for a point.
struct Parts {
  std::vector<Part> all;
  /// The root product's part that runs at the point's sizes, and its parameters.
  size_t root = 0;
  Patch params;
  /// Of all that run; nothing without a cost model.
  std::optional<Estimate> estimate;
  /// Why some product has no part for these sizes, if so.
  std::string obstacle;
};

/// Of a static product, whose parameters all have their values in `env`.
Parts singlePart(const Schedule &schedule, const Env &env, const Estimator &estimator);

/// Of any workload. What `named` leaves open is chosen for each product and variant by itself, and
/// never depends on the value of a dynamic size.
Parts planParts(const Schedule &schedule, const Workload &workload, const Patch &named,
                const Json &arch, const Estimator &estimator);

} // namespace lh
