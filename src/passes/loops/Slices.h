// Questions about the ops that a value is computed from.
#pragma once

#include "passes/Ir.h"

namespace lh::loops {

constexpr int64_t lineBytes = 64;
/// The most elements between neighbouring lanes that are still loaded as whole vectors.
constexpr int64_t smallStride = 4;

/// Its operands, and what its regions take from outside.
SetVector<Value> inputsOf(Operation &op);

bool dependsOn(Value value, Value source);

/// How much an integer grows when `index` grows by one; nothing unless that is a constant.
std::optional<int64_t> stepAlong(Value integer, Value index);

/// Computes `value` again at the builder's place, from what `mapping` gives. Only ops inside
/// `scope` are copied.
Value recompute(OpBuilder &b, Value value, IRMapping &mapping, Operation *scope);

/// Compares values of two passes along one row, column by column.
class Likeness {
public:
  Likeness(scf::ForOp one, scf::ForOp other) {
    alike.insert({one.getInductionVar(), other.getInductionVar()});
  }

  bool holds(Value x, Value y);

private:
  DenseSet<std::pair<Value, Value>> alike;
};

/// From before any reshape.
Value wholeBufferOf(Value memory);

/// A memref.load, a memref.store, or their forms on vectors, with one index.
struct Access {
  static std::optional<Access> of(Operation *op);

  Operation *op;
  bool stores;
  Value memory, offset;
  /// Of the scalar or the vector that is moved.
  Type type;

  int64_t elementBytes() const;
  int64_t bytes() const;
  /// Whether it goes to the stack or to a workgroup's memory.
  bool isLocal() const;
};

SmallVector<Access> accessesIn(Operation *root);

/// Of the access's buffer, from another offset on.
void prefetchLines(ImplicitLocOpBuilder &b, const Access &access, Value offset, int64_t bytes);

} // namespace lh::loops
