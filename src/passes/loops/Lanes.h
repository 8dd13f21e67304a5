#pragma once

#include "passes/Ir.h"

namespace lh::loops {

/// The largest power of two, up to 2^20, that an integer is known to be a multiple of.
int64_t knownMultipleOf(Value integer);

/// Copies scalar code so that it runs for several neighbouring values of one index at once.
class Lanes {
public:
  /// The lanes have `first`, `first + 1` and so on for `index`. `Vectors` describes `windows`.
  Lanes(ImplicitLocOpBuilder &b, int64_t width, Value index, Value first, bool windows);

  void setVector(Value scalar, Value vector) { values[scalar] = {vector}; }
  void setVectors(ValueRange scalars, ValueRange vectors);
  /// Returns vectors for what the terminator yields.
  SmallVector<Value> copy(Block &block);

  /// The conditions of copied branches that fail only at the edge of a padded tensor.
  SetVector<Value> insideTests;

private:
  /// A vector; or the first lane's scalar, and what each further lane adds to it.
  struct Form {
    Value value;
    int64_t step = 0;

    bool isVector() const { return isa<VectorType>(value.getType()); }
    bool isUniform() const { return !isVector() && step == 0; }
    bool counts() const { return step == 1; }
  };

  Form formOf(Value original) const;
  Value vectorOf(Value original);
  Value spread(Form form);
  Value castToWords(Value index);
  Value laneOf(Value original, OpFoldResult lane);
  Type vectorType(Type scalar) const { return VectorType::get(width, scalar); }

  void copy(Operation &op);
  void copyOnce(Operation &op, int64_t step);
  std::optional<int64_t> stepOf(Operation &op) const;
  /// Whether no multiple of `boundary` lies between the lanes of a value that counts.
  bool staysWithin(Form form, Value boundary) const;
  bool copyAccess(Operation &op);
  Value loadStrided(Value memory, Form offset);
  void noteRange(Operation &op);
  void copyLoop(scf::ForOp loop);
  void unrollLoop(scf::ForOp loop);
  SmallVector<Value> branchOn(Value condition, TypeRange scalars,
                              function_ref<SmallVector<Value>()> first,
                              function_ref<SmallVector<Value>()> second);
  void copyBranch(scf::IfOp branch);
  SmallVector<Value> copyElse(scf::IfOp branch);
  SmallVector<Value> copyUnlessAll(scf::IfOp branch);
  SmallVector<Value> copyAtEdge(scf::IfOp branch);
  SmallVector<Value> copyForEachLane(Operation &op);

  ImplicitLocOpBuilder &b;
  int64_t width;
  bool windows;
  DenseMap<Value, Form> values;
  /// For tests of indices against bounds: a scalar that says whether they hold in all lanes.
  DenseMap<Value, Value> inAllLanes;
};

} // namespace lh::loops
