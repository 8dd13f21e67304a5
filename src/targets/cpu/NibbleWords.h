#pragma once

#include "targets/cpu/Loader.h"

namespace lh::cpu {

/// Decodes codes of 4 bits from a whole register of them, without a shuffle or a conversion. Each
/// lane has a word of 8 codes, so K comes in another order: register i has the element 8 j + i in
/// its lane j. The other operand must be brought into that order too.
class NibbleWords {
public:
  static constexpr int64_t registers = 8;
  using Registers = std::array<Value, registers>;

  NibbleWords(const Loader &loader, const Quantized &view);

  /// The codes' numbers in f32, of the `registers * lanes` from `k`.
  Registers numbers(Int row, Int k) const;
  /// From the order in memory.
  Registers reordered(Registers values) const;

private:
  const Loader &loader;
  const Quantized &view;
  Value upperHalves;
};

} // namespace lh::cpu
