#pragma once

#include <string>

namespace lh {

/// One line of `lh doctor`.
struct Finding {
  /// With `Blocking`, the target's kernels cannot run even where a device opens.
  enum class State { Ok, Warning, Missing, Blocking };
  State state;
  std::string subject, text;
};

} // namespace lh
