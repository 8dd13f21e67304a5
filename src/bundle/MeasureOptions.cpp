#include "bundle/MeasureOptions.h"

namespace lh {

Json toJson(const MeasureOptions &options) {
  return {{"timeout_s", options.timeoutSeconds},
          {"cache", options.coldCache ? "cold" : "warm"},
          {"min_samples", options.minSamples},
          {"max_samples", options.maxSamples},
          {"max_time_s", options.maxTimeSeconds}};
}

MeasureOptions measureOptionsFromJson(const Json &json) {
  Json all = toJson(MeasureOptions{});
  if (!json.is_null())
    all.update(json);
  MeasureOptions options{all["timeout_s"], all["cache"] == "cold", all["min_samples"],
                         all["max_samples"], all["max_time_s"]};
  if (!options.coldCache && all["cache"] != "warm")
    throw std::invalid_argument("measure.cache must be \"cold\" or \"warm\"");
  if (options.timeoutSeconds <= 0 || options.minSamples < 3)
    throw std::invalid_argument("measure needs timeout_s above 0, and min_samples of 3 or more");
  return options;
}

} // namespace lh
