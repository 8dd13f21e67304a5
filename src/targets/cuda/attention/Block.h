// A block has a producer, which brings keys and values into two rings in shared memory, and one to
// three consumer warpgroups. Each of those has 64 queries of the block's tile. A tile's blocks of
// keys are visited from the last to the first, so that the one with a mask comes first.
#pragma once

#include "passes/attention/Kernel.h"
#include "targets/cuda/Ring.h"

namespace lh::cuda {

struct AttentionOptions {
  int64_t stages;
  /// Tiles that a block takes in a row: 2 for a long and a short one, or else 1.
  int64_t run;
  bool queriesInRegisters, pingPong;
};

struct AttentionBlock {
  AttentionBlock(attention::Kernel &kernel, const AttentionOptions &options, Value blocks);

  /// Of this block.
  Int tileCount();
  attention::Tile tile(Int number);

  attention::Kernel &kernel;
  AttentionOptions options;
  /// Of the grid, on the host.
  Value blocks;
  int64_t warpgroups;
  /// The bytes of 64 columns of a block of keys or values.
  int64_t panelSize;
  Ring keys, values;
  /// Where the tile's queries wait in shared memory.
  int64_t queriesStart;
};

int64_t panelsOf(int64_t columns);

/// For one thread. The maps are the tensor maps of the keys and the values.
void produceAttention(AttentionBlock &block, Value keyMap, Value valueMap);
/// `warp` counts from the first consumer.
void consumeAttention(AttentionBlock &block, Int warp);

std::unique_ptr<Pass> createAttention();

} // namespace lh::cuda
