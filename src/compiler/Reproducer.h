#pragma once

#include "config/Schedule.h"

namespace lh {

/// One file with a payload and a stage's steps, for mlir-opt's --transform-interpreter. Its first
/// line gives the command, which names `lh opt` only where stock MLIR would not do.
std::string reproducerOf(const std::string &payload, const Stage &stage);

} // namespace lh
