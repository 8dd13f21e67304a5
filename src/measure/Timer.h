#pragma once

#include "bundle/MeasureOptions.h"
#include "measure/Statistics.h"

#include <functional>

namespace lh {

/// Makes that many calls, and returns the milliseconds of them all.
using Sampler = std::function<double(size_t calls)>;

struct Timing {
  /// Milliseconds for one call.
  Summary summary;
  size_t samples, callsPerSample;
  /// False if the loop ran out of time or samples first.
  bool steady;
};

Json toJson(const Timing &timing);

/// Warms each sampler up, then calls them in turns, so that all meet the same clocks and
/// temperature, until every median is steady. Throws `DeviceError` on a time that cannot be.
std::vector<Timing> timeInterleaved(const std::vector<Sampler> &samplers,
                                    const MeasureOptions &options);

} // namespace lh
