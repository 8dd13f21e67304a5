// Ops that only move elements, as generics that take each element from where it lies.
#pragma once

#include "payload/rewrite/Generics.h"

namespace lh::payload {

/// Builds what takes the place of a slice, a padding, a concatenation or the like. Null for any
/// other op.
Value createGather(ImplicitLocOpBuilder &b, Operation *op);

/// Computes an element where it is gathered, if nothing else reads that elementwise op's result.
void inlineIntoGathers(func::FuncOp function);

} // namespace lh::payload
