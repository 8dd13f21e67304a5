#include "compiler/cpu/CostModel.h"
namespace lh::cpu {
Estimator makeEstimator(const Schedule &, const Json &) { return {}; }
}
