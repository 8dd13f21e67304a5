#include "measure/KernelTimes.h"

#include <utility>

namespace lh {

std::vector<std::optional<double>> timeKernels(Device &device, const bundle::Program &program,
                                               size_t count, TimingBench &bench,
                                               const TimingBench::Placement &placement,
                                               const MeasureOptions &options) {
  MeasureOptions brief = options;
  brief.minSamples = std::min<int64_t>(options.minSamples, 7);
  brief.maxSamples = 15;
  brief.maxTimeSeconds = std::min(0.005, options.maxTimeSeconds / static_cast<double>(count));
  std::vector<std::optional<double>> times(count);
  // One after another and in their order: kernels share scratch, and each must find there what
  // those before it leave.
  for (size_t kernel = 0; kernel < count; ++kernel) {
    bundle::Program part = program.only([&](const bundle::Launch &launch) {
      return !launch.once && std::cmp_equal(launch.kernel, kernel);
    });
    if (part.launches.empty())
      continue;
    std::unique_ptr<Executable> executable = device.load(part);
    times[kernel] =
        timeInterleaved({bench.samplerFor(*executable, placement)}, brief).front().summary.min;
  }
  return times;
}

} // namespace lh
