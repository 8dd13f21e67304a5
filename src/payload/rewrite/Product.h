#pragma once

#include "payload/rewrite/Generics.h"

namespace lh::payload {

/// A generic that sums the products of two inputs from zero, and may widen them first.
class Product {
public:
  /// Nothing unless each loop is one of batch, m, n and k, and m or n has one.
  static std::optional<Product> match(GenericOp op, bool takesAnyCast = false);

  /// Whether each group of loops lies together in a tensor that `map` indexes, in one order and
  /// with batch first, so that it is a matrix of `rows` and `columns` without a copy. If it is,
  /// whether that matrix is transposed.
  std::optional<bool> isTransposed(AffineMap map, const char *rows, const char *columns) const;
  bool isMatrices() const;

  /// Copies the operands and the result that are no matrices, and widens the narrower operand.
  void arrange();

  AffineMap mapOf(OpOperand *operand) const {
    return GenericOp(op).getMatchingIndexingMap(operand);
  }
  SmallVector<unsigned> loopsAlong(ArrayRef<const char *> sizes) const;

  GenericOp op;
  OpOperand *a, *b, *result;
  /// The loops of "batch", "m", "n" and "k", outermost first.
  std::map<std::string, SmallVector<unsigned>> groups;

private:
  void arrangeOperand(OpOperand *operand, const char *rows, const char *columns, Type type);
  void setMap(OpOperand *operand, ArrayRef<unsigned> loops);
};

} // namespace lh::payload
