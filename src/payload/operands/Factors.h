// Products whose operand is computed or gathered are rewritten as plain ones on a view.
#pragma once

#include "payload/rewrite/Generics.h"

namespace lh::payload {

/// A generic that sums products of floats from zero, in f32 or f64. One factor is an element of an
/// input; the other may be anything.
struct Factors {
  /// None, or one for each factor that is such an element.
  static std::vector<Factors> match(GenericOp op);

  /// Sorts the loops by the input, which must be indexed by plain ones. False unless every reduced
  /// loop is among them, and n and k are static.
  bool findLoops();
  SmallVector<int64_t> tripsOf(ArrayRef<unsigned> loops) const;
  int64_t sizeOf(ArrayRef<unsigned> loops) const { return llvm::product_of(tripsOf(loops)); }
  /// That input, before any copy that only widens it.
  Value narrowInput() const;

  /// An operand of the product that takes the op's place.
  struct Operand {
    Value tensor;
    /// The op's loop along each dimension.
    SmallVector<unsigned> loops;
  };
  /// The new product has the loops of m, n and k, and its result lies in that order.
  void replace(const Operand &left, const Operand &right);

  GenericOp op;
  OpOperand *input;
  /// In the body, before it is widened.
  Value other;
  SmallVector<unsigned> m, n, k;
};

Value withoutWidening(Value tensor);
/// The same elements in any other static shape.
Value createReshaped(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> shape);
/// The tensor itself if the order is its own.
Value createTransposed(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> order);

/// Each returns whether it has replaced the op.
bool exposeWindows(const Factors &factors);
bool exposeGroups(Factors factors);
bool exposeCodes(Factors factors);

} // namespace lh::payload
