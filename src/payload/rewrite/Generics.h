// Making linalg.generic ops, and asking about them.
#pragma once

#include "passes/views/Views.h"
#include "payload/Source.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh::payload {

using linalg::GenericOp;

/// A tensor whose element at each position is what `element` builds from that position.
Value createFromIndices(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes, Type type,
                        function_ref<Value(ValueRange)> element);

/// A tensor of the shape of `inputs`, whose elements `element` builds from theirs.
Value createElementwise(ImplicitLocOpBuilder &b, ValueRange inputs, Type type,
                        function_ref<Value(ValueRange)> element);

Value createFilled(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes, TypedAttr value);
/// Null unless every element is one constant.
TypedAttr filledValueOf(Value tensor);

/// A copy whose dimension i is `order[i]` of the tensor, with elements widened or rounded to
/// `type`.
Value createCopy(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> order, Type type);
Value createConverted(ImplicitLocOpBuilder &b, Value tensor, Type type);

/// The loops that the result does not change along, whatever their iterator type.
SmallVector<unsigned> reducedLoopsOf(GenericOp op);
inline bool isElementwise(GenericOp op) { return reducedLoopsOf(op).empty(); }

/// The loop along each dimension, for a map that has only loops.
SmallVector<unsigned> loopsOf(AffineMap map);

/// An op that stands for a whole kernel, such as an attention. Its first operand only gives the
/// shape of its result.
inline bool isStandIn(Operation *op) {
  return isa_and_nonnull<UnrealizedConversionCastOp>(op) && !viewBehind(op->getResult(0));
}

/// A reshape or a cast, which changes no byte.
bool isView(Operation *op);
Value withoutViews(Value tensor);

/// The ops at the top of the function that read a tensor's elements, each once.
SmallVector<Operation *> readersOf(Value tensor);
/// The tensors that its body takes elements from by tensor.extract.
SetVector<Value> extractedTensorsOf(Operation *op);

/// Runs the canonicalizer's patterns with these, and then CSE.
void simplify(func::FuncOp function, RewritePatternSet &&more);

} // namespace lh::payload
