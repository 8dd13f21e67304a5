// The contraction that stands for a user's file: it names the file's dynamic sizes.
#pragma once

#include "payload/Source.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh::payload {

/// What a dynamic size counts as where kernels are weighed.
constexpr int64_t usualSize = 1024;

/// The op marked `root_op` if that is a contraction, else the heaviest one; null if there is none.
linalg::LinalgOp findRootOp(Operation *scope);

/// The trips of each loop. One is static if any operand says so.
SmallVector<int64_t> loopRangesOf(linalg::LinalgOp op);

/// The loops of batch, m, n and k, as the op is written.
std::map<std::string, SmallVector<unsigned>> loopsBySize(linalg::LinalgOp contraction);

} // namespace lh::payload
