#pragma once

#include "support/Json.h"

namespace lh {

/// A config's or a manifest's `measure`.
struct MeasureOptions {
  /// For compiling one point, and again for running it.
  double timeoutSeconds = 300;
  bool coldCache = true;
  int64_t minSamples = 10;
  int64_t maxSamples = 1000;
  /// When the timer loop gives up on a steady median.
  double maxTimeSeconds = 2;
};

Json toJson(const MeasureOptions &options);
MeasureOptions measureOptionsFromJson(const Json &json);

} // namespace lh
