// The sums of a softmax and of a variance. Their terms are shifted by what an earlier pass has
// found, but the sum for one shift follows from that for another. So it can be taken online: in the
// row's first pass, around a shift that is corrected as the elements come.
#pragma once

#include "passes/Ir.h"

namespace lh::loops {

/// Emits the work on one column, and returns the new values of what is carried along the row.
using ColumnWork = function_ref<SmallVector<Value>(Value column, ValueRange carried)>;
/// Emits that work for each column of a block, and returns what is carried out of it.
using BlockWork = function_ref<SmallVector<Value>(ColumnWork work, ValueRange carried)>;

struct ShiftedSum {
  /// The terms are x, e^(x - shift) or (x - shift)^2.
  enum class Kind { Plain, Exponentials, Squares };

  /// Nothing unless the pass carries just one sum, of f32 or f64.
  static std::optional<ShiftedSum> of(scf::ForOp pass);

  /// Whether nothing but its shift keeps it from running together with an earlier pass.
  bool canJoin(scf::ForOp earlier) const;
  /// The state of the online form: before any column, and after a further block of `columns`.
  SmallVector<Value> start(ImplicitLocOpBuilder &b) const;
  SmallVector<Value> advance(ImplicitLocOpBuilder &b, ValueRange state, int64_t columns,
                             BlockWork overBlock) const;
  /// The sum over those blocks, once the shift is known.
  Value finish(ImplicitLocOpBuilder &b, ValueRange state) const;

  mutable scf::ForOp pass;
  Kind kind;
  Value x, shift;
};

/// Finds each softmax among a row's passes. Its divisions become products, and its maximum and
/// exponentials get `softmaxAttribute`.
void simplifySoftmaxes(ArrayRef<scf::ForOp> passes);

} // namespace lh::loops
