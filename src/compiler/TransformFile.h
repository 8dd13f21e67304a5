#pragma once

#include "config/Schedule.h"
#include "passes/Ir.h"

namespace lh {

/// The file of a `transform_file` step, parsed.
struct TransformFile {
  /// A file that does not parse or lacks the step's `entry` is bad input.
  TransformFile(const Step &step, MLIRContext &context);

  OwningOpRef<ModuleOp> whole;
  /// The named sequence, which takes the payload.
  FunctionOpInterface entry;
  /// The module that has it.
  ModuleOp library;
};

} // namespace lh
