#pragma once

#include "payload/operands/Separable.h"
#include "payload/rewrite/Generics.h"

namespace lh::payload {

/// Follows an element back through elementwise generics, gathers and reshapes, at all points of a
/// box at once. What is left is arithmetic on elements of stored tensors, without any index.
class Tracer {
public:
  /// Either an integer that follows from the point, or a value in `block`. Neither where it cannot
  /// be traced, as where a branch is taken at only some points.
  struct Traced {
    std::optional<Separable> index;
    Value data;

    explicit operator bool() const { return index || data; }
  };

  /// A body at some points of its loops. A loop without a value may not be asked for.
  struct Frame {
    GenericOp op;
    SmallVector<std::optional<Separable>> loops;
    DenseMap<Value, Traced> known = DenseMap<Value, Traced>();
  };

  /// For each argument of `block`: the tensor, and which of its elements, counted through.
  struct Load {
    Value tensor;
    Separable offset;

    bool operator==(const Load &) const = default;
  };

  explicit Tracer(Location place) : b(place, place.getContext()) {
    b.setInsertionPointToEnd(&block);
  }

  Traced trace(Value value, Frame &frame);
  /// Which element of its tensor an extract takes.
  std::optional<Separable> offsetOf(tensor::ExtractOp extract, Frame &frame);
  /// Gives these loops the values that they have as `position` counts through them.
  static bool spread(Separable position, ArrayRef<unsigned> loops, Frame &frame);

  Block block;
  SmallVector<Load> loads;

private:
  Traced traceOp(OpResult result, Frame &frame);
  Traced operandOf(BlockArgument element, Frame &frame);
  Traced elementOf(Value tensor, const Separable &offset);
  Traced compute(Operation *op, ArrayRef<Traced> operands);

  ImplicitLocOpBuilder b;
};

/// The only result of an op on constants; null if it has none.
Attribute foldOn(Operation *op, ArrayRef<Attribute> operands);

} // namespace lh::payload
