#pragma once

#include "config/Schedule.h"

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace lh {

/// The text of a `transform` step, ready to stand among others in one sequence.
struct TransformStep {
  /// Calls `%root` by the name `rootBefore`, and puts `prefix` before every other value's name.
  /// Text that does not parse is bad input.
  TransformStep(const Step &step, const std::string &rootBefore, const std::string &prefix,
                mlir::MLIRContext &context);

  std::string text;
  /// A pass that the step applies to the root gives the root a new name.
  std::string rootAfter;
};

} // namespace lh
