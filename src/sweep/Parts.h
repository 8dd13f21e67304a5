#pragma once

#include "config/Parts.h"
#include "workload/Workload.h"

namespace lh {

/// What a target knows of some hardware.
struct Model {
  Json arch;
  /// Gives an empty one for a schedule that has no cost model.
  std::function<Estimator(const Schedule &)> estimatorOf;
  std::function<Json(const Workload &)> peak;
};

/// What `named` leaves open is chosen for each kernel and variant by itself, and
/// never depends on the value of a dynamic size. Fails at `place` if no kernel has a named
/// parameter.
Parts planParts(const Schedule &schedule, const Workload &workload,
                const std::shared_ptr<const Cut> &cut, const Json &named, const Model &model,
                const Place &place);

} // namespace lh
