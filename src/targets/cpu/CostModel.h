#pragma once

#include "config/Estimate.h"

namespace lh::cpu {

Estimator makeEstimator(const Schedule &schedule, const Json &arch);

} // namespace lh::cpu
