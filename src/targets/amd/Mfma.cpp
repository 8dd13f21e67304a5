#include "targets/amd/Mfma.h"

namespace lh::amd {

std::optional<Mfma> Mfma::of(StringRef chip, Type element, int64_t stepBytes) {
  bool isNewer = chip == "gfx950";
  if (element.isF32() || element.isF64())
    return Mfma(element, element.getIntOrFloatBitWidth() / 8);
  if (element.isF16() || element.isBF16() || element.isInteger(8))
    return Mfma(element, isNewer ? 16 : 8);
  if (isNewer && isa<Float8E4M3FNType, Float8E5M2Type>(element))
    return Mfma(element, stepBytes >= 2 * fragmentBytes ? 32 : 8);
  if (!isNewer && isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(element))
    return Mfma(element, 8);
  return std::nullopt;
}

Type Mfma::sumType() const {
  Builder b(element.getContext());
  if (element.isInteger())
    return b.getI32Type();
  return element.isF64() ? element : b.getF32Type();
}

Int Mfma::rowOfB(Int lane) const {
  Int row = lane % squareSide;
  // Only the instruction for f64 leaves a lane every fourth sum, in place of four neighbours.
  return element.isF64() ? row % 4 * 4 + (row / 4).value : row;
}

Value Mfma::partOf(const Emitter &emit, Value words, int64_t part) const {
  ImplicitLocOpBuilder &b = emit.b;
  int64_t count = laneBytes / 4, elements = 8 * laneBytes / element.getIntOrFloatBitWidth();
  Value own = b.createOrFold<vector::ExtractStridedSliceOp>(words, part * count, count, 1);
  Value typed = vector::BitCastOp::create(b, VectorType::get(elements, element), own);
  return elements == 1 ? vector::ExtractOp::create(b, typed, 0) : typed;
}

void Mfma::multiply(const Emitter &emit, ArrayRef<Value> a, ArrayRef<Value> b,
                    MutableArrayRef<Value> sums) const {
  uint32_t depth = fragmentBytes / chunkBytes * 8 * laneBytes / element.getIntOrFloatBitWidth();
  for (int64_t part = 0; part < fragments() * chunkBytes / laneBytes; ++part) {
    auto take = [&](Value words) { return partOf(emit, words, part); };
    SmallVector<Value> rows = llvm::map_to_vector(a, take), columns = llvm::map_to_vector(b, take);
    Value *sum = sums.begin();
    // With b as the first operand, a lane's sums are neighbours in a row, and leave in one store.
    for (Value row : rows)
      for (Value column : columns) {
        *sum = amdgpu::MFMAOp::create(emit.b, sum->getType(), squareSide, squareSide, depth,
                                      /*blocks=*/1, column, row, *sum);
        ++sum;
      }
  }
}

} // namespace lh::amd
