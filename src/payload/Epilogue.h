#pragma once

#include "payload/Span.h"

namespace lh::source {

/// The elementwise ops between a contraction and a tensor, as scalar code on one sum.
class Epilogue {
public:
  /// `isStored` says whether a tensor is to be read from memory, rather than computed again.
  Epilogue(const Contraction &contraction, Value last, function_ref<bool(Value)> isStored);

  /// As `Workload::epilogue`; null if there is nothing to do.
  Json toJson() const;
  /// In the words of a workload's `post_ops` where they fit, else by the ops' own names.
  std::vector<std::string> names() const;

  /// What it reads, in the order of its `inputs`; and the arguments that give only a shape.
  SmallVector<std::pair<Value, Span>> inputs, destinations;
  /// Whether the contraction starts from a whole matrix.
  bool accumulates = false;
  /// Whether no order of the sums, and no fused multiply-add, can change a bit.
  bool exact = true;
  /// Of the narrowest float that it rounds to.
  double epsilon = 0;

private:
  Value scalarOf(Value value, Span span);
  Value compute(Value value, Span span);
  Value sum();
  Value throughBody(linalg::LinalgOp op, unsigned result, Span span);
  Span spanOf(linalg::LinalgOp op, OpOperand &operand, AffineMap toLoops, Span outer) const;
  Value apply(Operation *op, ValueRange operands);
  Value convert(Value value, Type type);

  const Contraction &contraction;
  function_ref<bool(Value)> isStored;
  ImplicitLocOpBuilder b;
  OwningOpRef<func::FuncOp> function;
  std::map<std::pair<void *, Span>, Value> known;
  Operation *addsStart = nullptr;
};

} // namespace lh::source
