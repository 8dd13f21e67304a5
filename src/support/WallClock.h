#pragma once

#include <chrono>
#include <utility>

namespace lh {

class WallClock {
public:
  /// The milliseconds since it was made, or since the last lap.
  double lapMs() {
    Clock::time_point before = std::exchange(last, Clock::now());
    return std::chrono::duration<double, std::milli>(last - before).count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last = Clock::now();
};

} // namespace lh
