// The two products of attention on a CPU. A task has one tile. Its scores, and then its weights,
// wait on the stack as [key][query].
#pragma once

#include "passes/attention/Kernel.h"

namespace lh::cpu {

/// What a task's softmax and its products share.
struct AttentionTask {
  AttentionTask(attention::Kernel &kernel, int64_t lanes, int64_t registers);

  Value array(int64_t size, Type element);
  attention::Number vectorAt(Value array, Int offset, int64_t width);
  void put(attention::Number vector, Value array, Int offset);
  attention::Number splat(attention::Number scalar, int64_t width);
  /// Neighbouring elements of a buffer of the host, as f32.
  attention::Number read(Value buffer, Int offset, int64_t width);
  /// In `function.keys` or `function.values`.
  Int offsetOfKey(const attention::Tensor &tensor, Int key);
  attention::Query query(Int row) { return kernel.query(tile.batch, tile.firstQuery + row.value); }

  attention::Kernel &kernel;
  const attention::Function &function;
  ImplicitLocOpBuilder &b;
  attention::Tile tile;
  /// The floats of one register, and the registers that the CPU has.
  int64_t lanes, registers;
  /// The tile's queries, and the lanes of the softmax's vectors. Lane i has query `i % rows`.
  int64_t rows, width;
  /// With room for a few keys past the end of a block.
  Value scores;
};

class AttentionProducts {
public:
  virtual ~AttentionProducts() = default;

  /// Fills the task's scores with the products of `count` keys from `first`.
  virtual void multiplyKeys(Int first, Int count) = 0;
  /// Scales the sums by `factors`, and adds the values of those keys under the task's weights.
  virtual void addValues(Int first, Int count, attention::Number factors) = 0;
  /// Returns an array of the sums, as [query][column].
  virtual Value sumsByRow() = 0;
};

/// With a query in each lane, and the elements of keys and values broadcast: for many queries.
std::unique_ptr<AttentionProducts> productsAcrossQueries(AttentionTask &task);
/// With vectors along a head: for the few queries of decoding.
std::unique_ptr<AttentionProducts> productsAlongHeads(AttentionTask &task);

} // namespace lh::cpu
