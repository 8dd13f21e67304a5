#pragma once

#include "runtime/cuda/CudnnGraph.h"

namespace lh::cuda::cudnn {

std::string versionOf(const Api &api);
/// Throws `Unsupported`.
Candidates prepare(const Api &api, const Workload &workload);

} // namespace lh::cuda::cudnn
