#pragma once

#include "passes/Ir.h"

namespace lh {

/// On a function of a micro-kernel file: its target, type and tile, as "cpu f32 6x16".
constexpr StringLiteral ukernelAttribute = "lh.ukernel";

/// The function of a micro-kernel file that is marked for this target, type and tile, with the
/// module that holds it. After an error at `user`, `function` is null.
struct Ukernel {
  Ukernel(Operation *user, StringRef file, StringRef target, Type element, ArrayRef<int64_t> tile);

  /// Reports an error unless the function has this type.
  LogicalResult require(FunctionType type);

  OwningOpRef<ModuleOp> module;
  func::FuncOp function;
};

} // namespace lh
