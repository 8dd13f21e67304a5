// What the check needs of a payload. It shares nothing with the way from payload to kernels.
#pragma once

#include "bundle/Bundle.h"
#include "passes/Ir.h"

namespace lh::payload {

// `function` is the payload as the user wrote it, with its calls inlined. Every argument is an
// input of `signature`, in order; a scalar is a tensor of rank 0. The outputs are its results, and
// then the memref arguments that it writes: such a one starts with the values of its input.

/// Gives a `draw` to each input that has none and cannot take any value, such as an index.
void chooseDraws(func::FuncOp function, Signature &signature);

/// Rewrites the function's module to the LLVM dialect. Returns the one launch that computes the
/// reference on the host, which has no code yet, and whatever buffers that needs.
bundle::Program lowerToReference(func::FuncOp function, const Signature &signature);

} // namespace lh::payload
