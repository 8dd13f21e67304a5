#pragma once

#include "measure/Bench.h"

namespace lh {

/// The milliseconds of each of a program's `count` kernels when it runs alone, the least of a few
/// samples. A kernel with no launch has none. The whole must have run on `placement`.
std::vector<std::optional<double>> timeKernels(Device &device, const bundle::Program &program,
                                               size_t count, TimingBench &bench,
                                               const TimingBench::Placement &placement,
                                               const MeasureOptions &options);

} // namespace lh
