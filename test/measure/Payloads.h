// Payloads, taken to their reference without any schedule. Every dynamic size is 5.
#pragma once

#include "measure/Check.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace lh::testing {

struct Payload {
  /// `edit` may change the function, after its inputs' draws are chosen.
  explicit Payload(const std::string &text,
                   const std::function<void(mlir::Operation *)> &edit = nullptr);

  /// Throws `RefusedInputs`.
  References run(const Tensors &inputs) const;

  Workload workload;
  bundle::Program program;
};

} // namespace lh::testing
