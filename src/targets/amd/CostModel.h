#pragma once

#include "config/Estimate.h"
#include "workload/Matmul.h"

namespace lh::amd {

/// The model of docs/internals/amd.md. Empty if the schedule lacks a tile.
Estimator makeEstimator(const Schedule &schedule, const Json &arch);

Json peakOf(const Json &arch, const Matmul &workload);

} // namespace lh::amd
