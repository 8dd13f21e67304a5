// Operands of DPAS that are gathered or computed while they are loaded.
#pragma once

#include "passes/views/Views.h"
#include "targets/xe/Surface.h"

namespace lh::xe {

/// The matrix that a descriptor is of.
Value matrixBehind(Value descriptor);

/// The tile that `access` is of, as `Surface::loadA` would give it.
Surface::Operands loadWindows(ImplicitLocOpBuilder &b, const Windows &windows,
                              const Surface::Tile &access, PieceLowering &lowering);

struct Weights {
  /// As `Surface::loadB` would give them.
  Surface::Operands operands;
  /// The steps along K that have the same scales.
  int64_t stepsInRun;
  /// Empty, or each lane's, in f32: [run][block of n].
  SmallVector<SmallVector<Value>> scales;
};

/// The codes of the tile that `access` is of.
Surface codesOf(ImplicitLocOpBuilder &b, const Quantized &view, const Surface::Tile &access,
                PieceLowering &lowering);
Weights loadWeights(ImplicitLocOpBuilder &b, const Quantized &view, Type type,
                    const Surface::Tile &access, PieceLowering &lowering);

} // namespace lh::xe
