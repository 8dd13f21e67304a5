// How the partial results of a reduction are put together, when its terms are shared out.
#pragma once

#include "passes/Ir.h"

namespace lh {

class Combiners {
public:
  /// `carried` are the block's arguments that its terminator gives new values. Nothing if the
  /// result may depend on the order of the terms, other than by rounding.
  static std::optional<Combiners> of(Block &body, ValueRange carried);

  /// What each share starts from, for a reduction that starts from `start`.
  SmallVector<Value> startOfShare(ImplicitLocOpBuilder &b, ValueRange start) const;
  /// Of scalars or of vectors. The order of the two does not matter.
  SmallVector<Value> combine(ImplicitLocOpBuilder &b, ValueRange x, ValueRange y) const;
  /// Adds `start` to the combined shares, where they have not counted it.
  SmallVector<Value> finish(ImplicitLocOpBuilder &b, ValueRange start, ValueRange combined) const;

  /// For the position of an extreme: whether a NaN was met, after which the order does matter.
  /// Null for any other reduction.
  Value needsOrder(ImplicitLocOpBuilder &b, ValueRange results) const;

private:
  struct Combiner {
    /// The name of an arith op, whose operands may be swapped and regrouped.
    StringRef op;
    /// Null where a term that is counted twice changes nothing.
    TypedAttr neutral;
    /// If this is the position of the first extreme: which value is that extreme.
    std::optional<unsigned> extreme;
  };

  static std::optional<Combiner> plain(Value carried, Value next);

  SmallVector<Combiner> all;
};

} // namespace lh
