// A small whole number becomes a float without a conversion: its bits go into the mantissa of a
// float whose last place is 1, and that float is subtracted again.

#include "targets/cuda/Decoder.h"

namespace lh::cuda {

constexpr int64_t unitBytes = 16, inBothHalves = 0x10001;

Decoder::Decoder(ImplicitLocOpBuilder &b, const Quantized &view, Type type, Int offset,
                 int64_t rowBytes, Int row)
    : b(b), emit(b), view(view), pair(VectorType::get(2, type)),
      start(offset + (row * rowBytes).value),
      swizzle(row % 8 / (cuda::rowBytes / rowBytes) * unitBytes), rowBytes(rowBytes) {}

Int Decoder::wordAt(int64_t half, int64_t byte) {
  Value &unit = units[{half, byte / unitBytes}];
  if (!unit) {
    Int within = swizzle ^ (byte / unitBytes * unitBytes);
    unit = LLVM::LoadOp::create(b, VectorType::get(4, b.getI32Type()),
                                emit.shared(start + within.value + half * 8 * rowBytes), unitBytes);
  }
  return emit.number(LLVM::ExtractElementOp::create(b, unit, emit.number(byte % unitBytes / 4)));
}

Int Decoder::permute(Value low, Value high, Value selector) {
  return emit.number(LLVM::CallIntrinsicOp::create(b, b.getI32Type(),
                                                   b.getStringAttr("llvm.nvvm.prmt"),
                                                   ValueRange{low, high, selector})
                         .getResult(0));
}

/// (word & mask) ^ flipped, in both halves. ptxas would take two instructions for two constants.
Value Decoder::asFloats(Int word, int64_t mask, int64_t flipped) {
  auto bits = LLVM::InlineAsmOp::create(
      b, b.getI32Type(),
      ValueRange{word, emit.number(mask * inBothHalves), emit.number(flipped * inBothHalves)},
      "lop3.b32 $0, $1, $2, $3, 0x6A;", "=r,r,r,r", /*has_side_effects=*/false,
      /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr);
  return LLVM::BitcastOp::create(b, pair, bits.getRes());
}

Value Decoder::less(Value floats, double amount) {
  if (amount == 0)
    return floats;
  // In LLVM's dialect, since arith's would be widened to f32.
  Attribute each = b.getFloatAttr(pair.getElementType(), amount);
  return LLVM::FSubOp::create(b, floats,
                              arith::ConstantOp::create(b, DenseElementsAttr::get(pair, each)));
}

/// The bits and the value of the smallest float whose last place is 1.
static std::pair<int64_t, int64_t> firstWholeFloat(Type type) {
  return type.isBF16() ? std::pair(0x4300, 128) : std::pair(0x6400, 1024);
}

Value Decoder::fromNibbles(Int word) {
  auto [bits, value] = firstWholeFloat(pair.getElementType());
  constexpr int64_t zerosAbove = 0x4440, highNibbleUp = 0x1001;
  Int byte = permute(word, emit.number(int64_t{0}), emit.lane() % 4 + zerosAbove);
  return less(asFloats(byte * highNibbleUp, 0xF, bits | view.flip()), double(value + view.zero));
}

Value Decoder::fromBytes(Int low, Int high) {
  auto [bits, value] = firstWholeFloat(pair.getElementType());
  Int bytes = permute(low, high, emit.lane() % 4 * 0x0202 + 0x0100);
  if (pair.getElementType().isF16())
    return less(asFloats(bytes, 0xFF, bits | view.flip()), double(value + view.zero));
  // The mantissa of bf16 takes seven bits. The eighth falls into the exponent, and makes 128 or
  // 256.
  Value lowBits = asFloats(bytes, 0x7F, bits),
        topBit = asFloats(bytes, 0x80, bits | (view.flip() ^ 0x80));
  return less(LLVM::FSubOp::create(b, lowBits, topBit), double(view.zero - value));
}

std::array<Value, 2> Decoder::numbersAt(int64_t half, int64_t k) {
  if (view.bits == 4)
    return {fromNibbles(wordAt(half, k / 2)), fromNibbles(wordAt(half, k / 2 + 4))};
  return {fromBytes(wordAt(half, k), wordAt(half, k + 4)),
          fromBytes(wordAt(half, k + 8), wordAt(half, k + 12))};
}

} // namespace lh::cuda
