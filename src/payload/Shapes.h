// Every size in a payload, as a formula in the workload's dynamic sizes.
#pragma once

#include "payload/Source.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh::payload {

/// A size is an affine expression, so that MLIR folds and compares it. Each symbol stands for a
/// formula of a bundle. Ask again after a rewrite only once `forget` has been called.
class Shapes {
public:
  using Size = AffineExpr;

  explicit Shapes(MLIRContext *context) : context(context) {}

  Size number(int64_t value) const { return getAffineConstantExpr(value, context); }
  Size symbol(const std::string &formula);

  /// Of a tensor or a memref. Both refuse a size that depends on data.
  Size dimension(Value shaped, int64_t index);
  Size integer(OpFoldResult value);
  SmallVector<Size> shape(Value shaped);
  /// The trips of each loop.
  SmallVector<Size> loops(linalg::LinalgOp op);
  Size product(ArrayRef<Size> sizes) const;
  void forget() { known.clear(); }

  std::string formula(Size size) const;
  /// A number where it is one, else the formula.
  Json toJson(Size size) const;
  /// With a usual value for each symbol.
  double typical(Size size) const;
  /// `ShapedType::kDynamic` unless it is a number.
  static int64_t inType(Size size);

  /// For each argument of the function.
  SmallVector<SmallVector<Size>> arguments;

private:
  Size ofOp(Operation *op);
  Size ofResult(OpResult result, int64_t index);

  MLIRContext *context;
  std::vector<std::string> symbols;
  DenseMap<std::pair<Value, int64_t>, Size> known;
};

} // namespace lh::payload
