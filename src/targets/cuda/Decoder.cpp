// A small whole number becomes a float without a conversion. A byte goes into the mantissa of a
// float whose last place is 1, and that float is subtracted again. A nibble is read as a subnormal
// float where it lies in its byte, and one multiply-add scales it and subtracts the zero.

#include "targets/cuda/Decoder.h"

namespace lh::cuda {

constexpr int64_t inBothHalves = 0x10001;

/// No power of two in the type is large enough to bring its least subnormal up to 1.
static std::pair<double, double> largestPowerAndShortfall(Type type) {
  return type.isBF16() ? std::pair(0x1p127, 0x1p6) : std::pair(0x1p15, 0x1p9);
}

Decoder::Decoder(const Instructions &emit, const Quantized &view, Type type, int64_t rowBytes,
                 Int row)
    : b(emit.b), emit(emit), view(view), pair(VectorType::get(2, type)), rowBytes(rowBytes) {
  Int lane = emit.lane(), inQuad = lane % 4;
  ownRow = emit.kept(startOf(row));
  namedRow = emit.kept(startOf(row / warpRows * warpRows + (lane % warpRows).value) ^
                       (lane / warpRows * unitBytes).value);
  selector = emit.kept(view.bits == 4 ? inQuad * 0x1111 : inQuad * 0x0202 + 0x0100);
  double power = largestPowerAndShortfall(type).first;
  Int both = emit.number(LLVM::BitcastOp::create(b, b.getI32Type(), pairOf(power, power / 16)));
  // ptxas would see through the shuffle of a constant, and load it again for each use.
  powers = LLVM::BitcastOp::create(b, pair, emit.shuffle(both + lane.value, emit.number(0)));
}

Int Decoder::startOf(Int row) const {
  return row * rowBytes + (row % 8 / (cuda::rowBytes / rowBytes) * unitBytes).value;
}

Int Decoder::wordAt(int64_t half, int64_t byte) {
  Value &unit = units[{half, byte / unitBytes}];
  if (!unit) {
    Int place = ((tile + ownRow.value) ^ (byte / unitBytes * unitBytes)) + half * 8 * rowBytes;
    unit =
        LLVM::LoadOp::create(b, VectorType::get(4, b.getI32Type()), emit.shared(place), unitBytes);
  }
  return emit.number(LLVM::ExtractElementOp::create(b, unit, emit.number(byte % unitBytes / 4)));
}

/// For ldmatrix, each lane names 16 bytes of a row, and gets a word of each of four blocks of rows.
Int Decoder::ownWordAt(int64_t half, int64_t unit) {
  Value &words = ownWords[unit / 2];
  if (!words) {
    MLIRContext *context = b.getContext();
    words = NVVM::LdMatrixOp::create(
        b, LLVM::LLVMStructType::getLiteral(context, SmallVector<Type>(4, b.getI32Type())),
        emit.shared((tile + namedRow.value) ^ (unit / 2 * 2 * unitBytes)), 4, NVVM::MMALayout::row,
        NVVM::LdStMatrixShapeAttr::get(context, 8, 8), NVVM::LdStMatrixEltType::B16);
  }
  return emit.number(LLVM::ExtractValueOp::create(b, words, unit % 2 * 2 + half));
}

Int Decoder::permute(Value low, Value high, Value selector) {
  return emit.number(LLVM::CallIntrinsicOp::create(b, b.getI32Type(),
                                                   b.getStringAttr("llvm.nvvm.prmt"),
                                                   ValueRange{low, high, selector})
                         .getResult(0));
}

/// (word & mask) ^ flipped. ptxas would take two instructions for two constants.
Int Decoder::masked(Int word, uint32_t mask, uint32_t flipped) {
  auto bits = LLVM::InlineAsmOp::create(
      b, b.getI32Type(),
      ValueRange{word, emit.number(int32_t(mask)), emit.number(int32_t(flipped))},
      "lop3.b32 $0, $1, $2, $3, 0x6A;", "=r,r,r,r", /*has_side_effects=*/false,
      /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr);
  return emit.number(bits.getRes());
}

/// The same in both halves.
Value Decoder::asFloats(Int word, int64_t mask, int64_t flipped) {
  return LLVM::BitcastOp::create(b, pair,
                                 masked(word, mask * inBothHalves, flipped * inBothHalves));
}

Value Decoder::pairOf(double low, double high) {
  Attribute both[] = {b.getFloatAttr(pair.getElementType(), low),
                      b.getFloatAttr(pair.getElementType(), high)};
  return arith::ConstantOp::create(b, DenseElementsAttr::get(pair, ArrayRef(both)));
}

/// In LLVM's dialect, since arith's would be widened to f32.
Value Decoder::less(Value floats, double amount) {
  return amount == 0 ? floats : LLVM::FSubOp::create(b, floats, pairOf(amount, amount));
}

double Decoder::shortfall(const Quantized &view, Type type) {
  return view.bits == 4 && view.weighsAsNumbered() ? largestPowerAndShortfall(type).second : 1;
}

/// The even code is in the bits 0 to 3, and the odd one in 20 to 23. In bf16 the last of those
/// belongs to the exponent, but the least normal floats have the subnormals' spacing.
Value Decoder::fromSubnormals(Int nibbles) {
  double missing = largestPowerAndShortfall(pair.getElementType()).second,
         zero = -double(view.zero) / missing;
  Value small =
      LLVM::FMAOp::create(b, LLVM::BitcastOp::create(b, pair, nibbles), powers, pairOf(zero, zero));
  return view.weighsAsNumbered() ? small : LLVM::FMulOp::create(b, small, pairOf(missing, missing));
}

/// The bits and the value of the smallest float whose last place is 1.
static std::pair<int64_t, int64_t> firstWholeFloat(Type type) {
  return type.isBF16() ? std::pair(0x4300, 128) : std::pair(0x6400, 1024);
}

Value Decoder::fromNibbles(Int word) {
  Int everywhere = permute(word, word, selector);
  return fromSubnormals(masked(everywhere, 0x00F0000F, view.flip() * 0x00100001));
}

Value Decoder::fromBytes(Int low, Int high) {
  auto [bits, value] = firstWholeFloat(pair.getElementType());
  Int bytes = permute(low, high, selector);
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

std::array<Value, 4> Decoder::wordOfNumbersAt(int64_t half, int64_t k) {
  constexpr uint32_t eachByte = 0x01010101;
  Int word = ownWordAt(half, k / 2 / unitBytes);
  Int even = masked(word, 0x0F * eachByte, view.flip() * eachByte),
      odd = masked(word, 0xF0 * eachByte, 16 * view.flip() * eachByte);
  // The choice 8 is the sign of a byte of `even`, and so gives zeros.
  auto pairAt = [&](int64_t byte) {
    return fromSubnormals(permute(even, odd, emit.number(0x8480 + 0x0101 * byte)));
  };
  return {pairAt(0), pairAt(1), pairAt(2), pairAt(3)};
}

} // namespace lh::cuda
