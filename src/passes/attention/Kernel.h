// What the attention kernels of all targets share: where a tile lies, which keys it sees, and the
// arithmetic of a softmax that meets its keys a block at a time.
//
// For each query a kernel keeps a peak, which is near its largest score so far. A key's weight is 2
// to the `exponent` of its score under that peak. The kernel sums the weights into a total, and the
// weighted values into sums; when it raises the peak, it scales both down by 2 to the `gap`.
#pragma once

#include "passes/Control.h"
#include "passes/attention/Function.h"
#include "passes/maths/Number.h"

namespace lh::attention {

using maths::Number;

struct Query {
  /// For each outer loop. One past the end of the batch's queries repeats the last.
  Values indices;
  /// Among the queries of all batches.
  Int number;
  Value exists;
};

struct Range {
  Int first, end;
};

struct Tile {
  Int batch, firstQuery, split;
  /// The blocks of keys that it goes through; there is always one.
  Range blocks;
  /// The blocks in which all its queries see all keys.
  Range wholeBlocks;
  /// No query of it sees this key or a later one.
  Int endOfKeys;
};

/// Where the keys or values of one batch lie in their stack of matrices.
struct Matrix {
  Int number, firstColumn, pitch;
};

/// A gpu.func and its launch, while the builder is in its body.
class Kernel {
public:
  /// `groups` is a value of the host.
  Kernel(const Function &function, StringRef suffix, Value groups, int64_t groupSize);
  Kernel(const Kernel &) = delete;

  Int index(int64_t value) { return indexOf(b, value); }
  Number real(double value);
  /// These take something of the host, and pass it to the kernel when it is first needed.
  Int size(OpFoldResult value);
  Value argument(Value buffer);
  /// As a memref of one dimension.
  Value flat(Value buffer);
  Value pointer(Value buffer, unsigned addressSpace);
  Int group();
  Int item();

  Int queryCount() { return productOf(function.queryLoops); }
  Int keyCount() { return size(function.sizes.back()); }
  Int tilesInBatch() { return queryCount().ceilDiv(function.tiling.queries); }
  Int tileCount();
  /// With `inPairs`, a long tile is followed by a short one, so that all pairs take about the same.
  /// Otherwise the long ones come first.
  Tile tile(Int number, bool inPairs = false);
  Query query(Int batch, Int number);
  /// Of the first column, or for the keys and values, of the first key.
  Int offsetOf(const Tensor &tensor, const Query &query);
  Matrix matrixOf(const Tensor &tensor, Int batch);

  /// Whether any block of any tile may have keys that are not seen.
  bool needsMasks();
  Value isWhole(const Tile &tile, Int block);
  Range keysSeen(const Tile &tile, const Query &query);
  /// Without the limits and the scale. A key past the end repeats the last.
  Value score(Value product, const Query &query, Int key);

  /// The peak before any key. It is finite, so that a block of hidden keys gives no NaN.
  Number lowestPeak();
  Number peakOf(Number score) const;
  Number exponent(Number score, Number peak) const;
  Number gap(Number lower, Number higher) const;

  /// Where a query's sums go, once they are multiplied by `factor`.
  struct Result {
    /// Of the host.
    Value buffer;
    Int offset;
    Number factor;
  };
  /// With splits, this stores the peak and the total, where `storesWeights` holds.
  Result result(const Tile &tile, const Query &query, Number peak, Number total,
                Value storesWeights);
  Number inverseOf(Number total) const;

  Value load(Value buffer, Int offset);
  /// Rounds to the buffer's type.
  void store(Value value, Value buffer, Int offset);

  const Function &function;
  ImplicitLocOpBuilder b;
  gpu::GPUFuncOp op;

private:
  Int productOf(ArrayRef<unsigned> loops);
  Int offsetAt(const Tensor &tensor, ValueRange indices, size_t firstDimension,
               size_t endDimension);
  Range keysSeen(const Query &query);
  /// A value of the scores' body, at one query and key.
  Value evaluate(Value value, ValueRange indices, IRMapping &known);
  double exponentScale() const { return function.scores.scale * M_LOG2E; }

  DenseMap<Value, Value> arguments;
};

/// Adds the kernel that joins the results of splits; null without splits. It has a work-item for
/// each column, in whole subgroups. For a `subgroup` of 0, a task of the CPU loops over them
/// instead.
gpu::GPUFuncOp addJoiningKernel(const Function &function, int64_t subgroup);

} // namespace lh::attention
