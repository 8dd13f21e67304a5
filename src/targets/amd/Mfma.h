#pragma once

#include "targets/amd/Emitter.h"

namespace lh::amd {

/// Every MFMA that is used gives a square of 16 x 16 sums. Lane l has row l % 16 of it, and four
/// neighbouring columns from 4 (l / 16) on.
constexpr int64_t squareSide = 16, laneSums = 4;
/// One read of a wave takes this much of each of 16 rows: a chunk for each quarter of its lanes.
constexpr int64_t fragmentBytes = 4 * chunkBytes;

/// The deepest matrix instruction that a chip has for a type.
class Mfma {
public:
  /// Nothing if there is none. `stepBytes` are those of a row in one K step.
  static std::optional<Mfma> of(StringRef chip, Type element, int64_t stepBytes);

  /// How many fragments of a row it needs at once.
  int64_t fragments() const { return ceilDiv(laneBytes, chunkBytes); }
  Type sumType() const;
  /// The row of b's square that a lane must read, for the sums to lie as said above.
  Int rowOfB(Int lane) const;

  /// Adds the products of `a[i]` and `b[j]` to `sums[i * b.size() + j]`. Each holds the words of
  /// `fragments()` chunks. Both take their values of k in the same order, and that is enough.
  void multiply(const Emitter &emit, ArrayRef<Value> a, ArrayRef<Value> b,
                MutableArrayRef<Value> sums) const;

private:
  Mfma(Type element, int64_t laneBytes) : element(element), laneBytes(laneBytes) {}
  Value partOf(const Emitter &emit, Value words, int64_t part) const;

  Type element;
  /// Of one operand.
  int64_t laneBytes;
};

} // namespace lh::amd
