#pragma once

#include "config/Estimate.h"
#include "workload/Matmul.h"

namespace lh::cuda {

/// The model of docs/internals/hopper.md. Empty if the schedule lacks wg_tile.
Estimator makeEstimator(const Schedule &schedule, const Json &arch);

Json peakOf(const Json &arch, const Matmul &workload);

} // namespace lh::cuda
