#pragma once

#include "payload/Shapes.h"

namespace lh::payload {

/// Gives `shapes` the sizes of the function's arguments. `formulas` has those that a workload's
/// keys fix. Any other `?` follows from the rest where the ops say so. If it does not, it is m, n,
/// k or batch of the contraction `root`, or else dim0, dim1 and so on. Returns those names, each
/// with what it must be a multiple of.
std::map<std::string, int64_t> nameSizes(func::FuncOp function, linalg::LinalgOp root,
                                         const std::vector<std::vector<std::string>> &formulas,
                                         Shapes &shapes);

} // namespace lh::payload
