#pragma once

#include "config/Schedule.h"

#include <functional>

namespace lh {

/// What a cost model expects. Never a measurement.
struct Estimate {
  double timeMs;
  /// "compute", "memory" or "occupancy".
  const char *bound;
};

using Estimator = std::function<Estimate(const Env &)>;

/// Reads a parameter for a cost model, which a user's schedule need not have.
class ParameterReader {
public:
  ParameterReader(const Schedule &schedule, std::string_view name, double fallback = 0)
      : parameter(schedule.findParameter(name)), fallback(fallback) {}

  explicit operator bool() const { return parameter != nullptr; }
  /// `side` picks from a tile.
  double operator()(const Env &env, size_t side = 0) const {
    if (!parameter)
      return fallback;
    const Json &whole = env[parameter->slot];
    const Json &value = whole.is_array() && side < whole.size() ? whole[side] : whole;
    if (value.is_boolean())
      return value.get<bool>();
    return value.is_number() ? value.get<double>() : fallback;
  }

private:
  const Parameter *parameter;
  double fallback;
};

} // namespace lh
