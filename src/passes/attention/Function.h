#pragma once

#include "passes/Sizes.h"
#include "passes/attention/Scores.h"

namespace lh::attention {

/// On a linalg.softmax: a row of nothing but -inf gives zeros.
constexpr StringLiteral zeroIfHiddenAttribute = "lh.zero_if_hidden";

struct Tensor {
  Type element() const { return getElementTypeOrSelf(buffer); }

  /// A memref of the host, with the elements of `shape`.
  Value buffer;
  SmallVector<OpFoldResult> shape;
  /// From the loops: the outer ones, the keys, and perhaps the columns of a head.
  AffineMap map;
};

/// How the work is shared out.
struct Tiling {
  /// Of one tile, and of the blocks of keys that it goes through.
  int64_t queries, keys;
  /// The parts of the keys that different tiles take. With several, a second kernel joins them.
  int64_t splits;
};

/// A function of the kind `attention`, while its ops are replaced by launches. It has a product of
/// queries and keys, a generic that makes scores, a linalg.softmax, a product with the values and a
/// linalg.copy that rounds.
///
/// The outer loops along which keys or values change make up the batch. The others make up the
/// queries of one batch, so that grouped heads lie in one tile and share their keys.
class Function {
public:
  /// Leaves the function with memrefs for arguments, and its output allocated.
  static FailureOr<Function> read(func::FuncOp host, const Tiling &tiling);
  /// Removes the ops on tensors.
  void finish();

  unsigned keyLoop() const { return sizes.size() - 1; }
  /// These build on the host.
  Int batch(ImplicitLocOpBuilder &b) const { return productOf(b, batchLoops); }
  Int queryCount(ImplicitLocOpBuilder &b) const { return productOf(b, queryLoops); }
  Int tileCount(ImplicitLocOpBuilder &b) const;
  ImplicitLocOpBuilder atEnd() const;

  mutable func::FuncOp host;
  Tiling tiling;
  Scores scores;
  /// Of the outer loops and the keys.
  SmallVector<OpFoldResult> sizes;
  /// The slowest first.
  SmallVector<unsigned> batchLoops, queryLoops;
  int64_t headSize = 0, valueSize = 0;
  bool zeroIfHidden = false;

  /// The buffers of the keys and the values are stacks of matrices, with a row for each key.
  Tensor queries, keys, values, out;
  /// For each input of `scores.op` after the first.
  SmallVector<Tensor> ofScore;
  /// With splits: for each query and split, its sums, and its peak and total.
  Value partialSums, partialWeights;

private:
  Function(func::FuncOp host, const Tiling &tiling, Scores scores)
      : host(host), tiling(tiling), scores(std::move(scores)) {}
  Int productOf(ImplicitLocOpBuilder &b, ArrayRef<unsigned> loops) const;
  void allocate();
};

} // namespace lh::attention
