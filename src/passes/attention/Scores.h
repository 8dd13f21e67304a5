#pragma once

#include "passes/Ir.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh::attention {

/// The generic that makes scores of products, taken apart. A mask that compares the key's index
/// with something linear in the query's becomes a limit, so that whole blocks can be skipped.
class Scores {
public:
  /// A query sees the key j only if `left - right + sign * j >= least`, with both taken at key 0.
  struct Limit {
    Value left, right;
    int64_t sign, least;
  };

  /// The only one of the queries' loops that limits change along, and the way that they all go.
  struct Movement {
    unsigned loop;
    bool toLaterKeys;
    bool operator==(const Movement &) const = default;
  };

  /// The keys are the op's last loop. `queryLoops` are those along which the keys stay the same.
  Scores(linalg::GenericOp op, ArrayRef<unsigned> queryLoops);

  bool hasLimits() const { return !limits.empty(); }
  /// Whether a score, within the limits, is just `scale` times its product.
  bool isPlain() const { return rest == op.getBody()->getArgument(0); }

  mutable linalg::GenericOp op;
  SmallVector<Limit> limits;
  std::optional<Movement> movement;
  /// Within the limits, a score is this value of the body times this positive number.
  Value rest;
  double scale = 1;

private:
  bool peel();
  bool takeAsLimits(Value condition, bool seenIf);
  bool addLimits(Value condition, bool seenIf);
  bool addLimit(arith::CmpIOp comparison, bool seenIf);
  /// What an integer gains with each step of a loop; nothing unless that is always the same.
  std::optional<int64_t> stepOf(Value integer, unsigned loop) const;
  bool changesAlong(Value value, unsigned loop) const;

  SmallVector<unsigned> queryLoops;
};

} // namespace lh::attention
