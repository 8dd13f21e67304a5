#pragma once

#include "targets/amd/Operand.h"
#include "targets/amd/TileLayout.h"

namespace lh::amd {

struct Pipeline {
  /// The K steps that LDS holds. One trip of the loop takes as many.
  int64_t stages;
  bool pingPong, directLoads;

  /// Why it cannot be built for that many waves; empty if it can.
  std::string obstacle(int64_t waves) const;
};

struct Product {
  /// That of a, and one for each b that it is multiplied with.
  SmallVector<Panel, 2> panels;
  Mfma mfma;
  /// Values of k: in all, and in one step.
  Int length;
  int64_t depth;
};

/// Emits the K loop of one workgroup, which adds the product to the pieces `sums`, and returns
/// them. Those of a second b follow those of the first.
SmallVector<Value> emitMainLoop(const Emitter &emit, const Product &product,
                                const TileLayout &layout, const Pipeline &pipeline,
                                ArrayRef<Value> sums);

} // namespace lh::amd
