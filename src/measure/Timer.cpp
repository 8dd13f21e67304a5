#include "measure/Timer.h"

#include "runtime/Device.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace lh {
namespace {

constexpr double warmUpMs = 50;
/// Long enough that the timer's resolution does not show.
constexpr double sampleMs = 0.5;
constexpr double steadyWithin = 0.005;

/// The samples of one kernel or baseline.
class Series {
public:
  explicit Series(const Sampler &sampler) : sampler(sampler) {}

  /// Until the clocks have risen. On the way it finds how many calls fill a sample.
  void warmUp(double limitMs) {
    sampler(1); // pays for whatever is set up lazily
    for (double start = spentMs; spentMs - start < limitMs;)
      if (double each = take(); each * calls < sampleMs)
        calls = static_cast<size_t>(
            std::min<double>(Executable::maxCalls, std::ceil(1.1 * sampleMs / each)));
    spentMs = 0;
  }

  void sample() { samples.push_back(take()); }
  Timing timing() const {
    Summary summary = summarize(samples);
    return {summary, samples.size(), calls, summary.uncertainty <= steadyWithin};
  }

  double spentMs = 0;

private:
  double take() {
    auto start = std::chrono::steady_clock::now();
    double total = sampler(calls);
    if (!std::isfinite(total) || total <= 0)
      throw DeviceError(cat("the device's timer gave ", total, " ms, which cannot be"));
    std::chrono::duration<double, std::milli> wall = std::chrono::steady_clock::now() - start;
    spentMs += std::max(total, wall.count());
    return total / static_cast<double>(calls);
  }

  const Sampler &sampler;
  size_t calls = 1;
  std::vector<double> samples;
};

} // namespace

Json toJson(const Timing &timing) {
  return {{"min_ms", timing.summary.min},
          {"samples", timing.samples},
          {"calls_per_sample", timing.callsPerSample},
          {"spread", timing.summary.spread},
          {"steady", timing.steady}};
}

std::vector<Timing> timeInterleaved(const std::vector<Sampler> &samplers,
                                    const MeasureOptions &options) {
  double limitMs = options.maxTimeSeconds * 1e3;
  std::vector<Series> allSeries(samplers.begin(), samplers.end());
  for (Series &series : allSeries)
    series.warmUp(std::min(warmUpMs, limitMs));

  for (int64_t round = 1, nextLook = options.minSamples;; ++round) {
    // Each round starts with another, so that none always follows the same neighbour.
    double spentMs = 0;
    for (size_t i = 0; i < allSeries.size(); ++i) {
      Series &series = allSeries[(round + i) % allSeries.size()];
      series.sample();
      spentMs += series.spentMs;
    }
    bool exhausted =
        round >= options.maxSamples ||
        (round >= options.minSamples && spentMs >= limitMs * static_cast<double>(allSeries.size()));
    if (round < nextLook && !exhausted)
      continue;
    nextLook = round + 1 + round / 8;
    std::vector<Timing> timings;
    timings.reserve(allSeries.size());
    for (const Series &series : allSeries)
      timings.push_back(series.timing());
    if (exhausted || std::ranges::all_of(timings, &Timing::steady))
      return timings;
  }
}

} // namespace lh
