#pragma once

#include "passes/PieceLowering.h"
#include "passes/views/Views.h"

namespace lh::cpu {

/// LLVM would move a narrow float by calling a library to convert it.
template <typename Shaped>
Shaped asStored(Shaped type) {
  unsigned bits = type.getElementTypeBitWidth();
  auto integer = IntegerType::get(type.getContext(), bits);
  return bits < 32 ? cast<Shaped>(cast<ShapedType>(type).clone(integer)) : type;
}

/// Fills one register from a buffer or a view. Buffers are those of the old kernel, and indices
/// those of the new one.
class Loader {
public:
  Loader(ImplicitLocOpBuilder &b, PieceLowering &lowering, int64_t lanes)
      : b(b), lanes(lanes), lowering(lowering) {}

  /// Neighbours in a row. Where a `mask` is given and false, zeros.
  Value row(Value buffer, ValueRange indices, int64_t width, Value mask = nullptr) const;
  Value everyLane(Value buffer, ValueRange indices) const;
  void prefetch(Value buffer, ValueRange indices) const;

  /// Neighbours in one run of a window's elements.
  Value windowRow(const Windows &windows, Int run, Int row, Int column, Value mask) const;

  /// The codes' numbers in f32, each too large by the inverse of its lane's `laneFactors`.
  Value magnifiedNumbers(const Quantized &view, Int row, Int k) const;
  /// Null if all are 1.
  Value laneFactors(const Quantized &view) const;
  SmallVector<Value> parameters(const Quantized &view, Int row, Int k) const;
  /// In f32, and not yet scaled.
  Value weights(const Quantized &view, Int row, Int k, ValueRange parameters) const;

  ImplicitLocOpBuilder &b;
  const int64_t lanes;

private:
  Value perLane(Type element, function_ref<Attribute(int64_t)> at) const;

  PieceLowering &lowering;
};

/// Swaps blocks of lanes across the diagonal of two registers: a step of a transposition.
std::array<Value, 2> swapBlocks(ImplicitLocOpBuilder &b, Value x, Value y, int64_t block);

} // namespace lh::cpu
