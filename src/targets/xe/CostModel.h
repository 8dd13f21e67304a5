#pragma once

#include "config/Estimate.h"
#include "config/Schedule.h"
#include "workload/Matmul.h"

namespace lh::xe {

/// The model of docs/internals/xe.md. Empty if the schedule lacks wg_tile, sg_tile or k_tile.
Estimator makeEstimator(const Schedule &schedule, const Json &arch);

Json peakOf(const Json &arch, const Matmul &workload);

} // namespace lh::xe
