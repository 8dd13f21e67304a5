#pragma once

#include <mlir/IR/MLIRContext.h>

namespace lh {

/// Every upstream dialect, extension and pass, since a schedule may use any, and our own passes.
void registerEverything(mlir::DialectRegistry &registry);

/// A context with all of that. It has one thread: points are compiled side by side in processes.
struct ToolContext : mlir::MLIRContext {
  ToolContext();
};

} // namespace lh
