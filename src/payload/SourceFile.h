#pragma once

#include "passes/Ir.h"
#include "support/Error.h"
#include "support/Files.h"
#include "workload/DType.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh::source {

/// A file, parsed, with its root op found.
struct SourceFile {
  explicit SourceFile(const fs::path &path);

  fs::path path;
  std::string sha256;
  /// What MLIR has reported, a line each.
  std::string diagnostics;
  MLIRContext context{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module;
  /// The one marked `root_op`, else the heaviest contraction.
  linalg::LinalgOp root;
  func::FuncOp function;
};

Place placeOf(Location location);

template <typename... Parts>
[[noreturn]] void refuse(Location location, const Parts &...parts) {
  badInput(placeOf(location), parts...);
}

/// Refuses an op for which there is no place in a kernel.
[[noreturn]] void refuseOp(Operation *op);
/// Of a scalar or a tensor; refuses any that no workload has.
DType elementOf(Value value);
std::string nameOf(Operation *op);

/// Null unless it is the result of one.
linalg::LinalgOp contractionOf(Value value);
/// Through what changes no byte: casts, and reshapes.
Value withoutReshapes(Value tensor);

/// The trips of each loop. One is static if any operand says so.
SmallVector<int64_t> loopRangesOf(linalg::LinalgOp op);

} // namespace lh::source
