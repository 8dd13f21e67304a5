#include "targets/cpu/Loader.h"

namespace lh::cpu {

Value Loader::row(Value buffer, ValueRange indices, int64_t width, Value mask) const {
  auto type = VectorType::get(width, getElementTypeOrSelf(buffer));
  VectorType stored = asStored(type);
  Value memory = lowering.mapped(buffer);
  return b.createOrFold<arith::BitcastOp>(
      type, mask ? vector::MaskedLoadOp::create(b, stored, memory, indices, mask, zeroOf(b, stored))
                       .getResult()
                 : vector::LoadOp::create(b, stored, memory, indices).getResult());
}

Value Loader::everyLane(Value buffer, ValueRange indices) const {
  auto type = VectorType::get(lanes, getElementTypeOrSelf(buffer));
  Value element = memref::LoadOp::create(b, lowering.mapped(buffer), indices);
  return b.createOrFold<arith::BitcastOp>(type,
                                          vector::BroadcastOp::create(b, asStored(type), element));
}

void Loader::prefetch(Value buffer, ValueRange indices) const {
  memref::PrefetchOp::create(b, lowering.mapped(buffer), indices, /*isWrite=*/false,
                             /*localityHint=*/2, /*isDataCache=*/true);
}

Value Loader::perLane(Type element, function_ref<Attribute(int64_t)> at) const {
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(VectorType::get(lanes, element),
                                llvm::map_to_vector(llvm::seq(lanes), at)));
}

Value Loader::windowRow(const Windows &windows, Int run, Int row, Int column, Value mask) const {
  int64_t channels = windows.channels(), lineLength = windows.axes.back().size * channels;
  SmallVector<Int> corner = windows.cornerOf(row),
                   offsets = windows.offsetsOf(run * (windows.run() / channels));
  // A line is the pixels along the last axis. One in the padding is taken to be empty.
  Int line = corner.front(), length = indexOf(b, lineLength), zero = indexOf(b, 0);
  for (size_t axis = 0; axis + 1 < windows.axes.size(); ++axis) {
    Int place = corner[axis + 1] + offsets[axis].value;
    length.value = arith::SelectOp::create(b, place.below(windows.axes[axis].size), length, zero);
    line = line * windows.axes[axis].size + place.value;
  }
  Int ofRun = (corner.back() + offsets.back().value) * channels, start = ofRun + column.value;
  SmallVector<Value> indices(corner.size() + 1, zero);
  indices.back() = line * lineLength + start.value;

  if (channels % lanes == 0) {
    // A single pixel is inside or outside as a whole, which the loop along it need not ask again.
    bool isPixel = windows.run() == channels;
    Int first = isPixel ? ofRun : start;
    Value inside = first.below(length.value);
    Int offset{&b, arith::SelectOp::create(b, inside, line * lineLength + first.value, zero)};
    indices.back() = isPixel ? offset + column.value : offset;
    Value loaded = this->row(windows.image, indices, lanes);
    // A select would become a branch.
    Type bit = b.getIntegerType(getElementTypeOrSelf(loaded).getIntOrFloatBitWidth());
    auto bits = VectorType::get(lanes, bit);
    Value kept = arith::AndIOp::create(
        b, arith::BitcastOp::create(b, bits, loaded),
        vector::BroadcastOp::create(b, bits, arith::ExtSIOp::create(b, bit, inside)));
    return arith::BitcastOp::create(b, loaded.getType(), kept);
  }
  auto spread = [&](Int number) -> Value {
    return vector::BroadcastOp::create(b, VectorType::get(lanes, b.getI32Type()),
                                       number.as(b.getI32Type()));
  };
  Value places = arith::AddIOp::create(b, spread(start), perLane(b.getI32Type(), [&](int64_t lane) {
                                         return b.getI32IntegerAttr(int32_t(lane));
                                       }));
  Value inside = Int{&b, places}.below(spread(length));
  return this->row(windows.image, indices, lanes,
                   mask ? arith::AndIOp::create(b, inside, mask) : inside);
}

constexpr int64_t nibblesInWord = 8;

/// A nibble stays where it is in its word, which saves a shift for every register.
Value Loader::magnifiedNumbers(const Quantized &view, Int row, Int k) const {
  auto words = VectorType::get(lanes, b.getI32Type()), floats = words.clone(b.getF32Type());
  auto shiftOf = [&](int64_t lane) { return view.bits == 4 ? lane % nibblesInWord * 4 : 0; };
  auto inPlace = [&](int64_t value) {
    return perLane(b.getI32Type(), [&](int64_t lane) {
      return b.getI32IntegerAttr(int32_t(uint32_t(value) << shiftOf(lane)));
    });
  };
  Value bytes = this->row(view.codes, {row, k / (8 / view.bits)}, lanes * view.bits / 8);
  // The codes less half their range, so that the highest nibble fits in a signed word.
  int64_t half = 1 << (view.bits - 1);
  Value centred;
  if (view.bits == 8 && view.isSigned) {
    centred = arith::ExtSIOp::create(b, words, bytes);
  } else if (view.bits == 8) {
    centred = arith::SubIOp::create(b, arith::ExtUIOp::create(b, words, bytes), inPlace(half));
  } else {
    Value packed =
        vector::BitCastOp::create(b, VectorType::get(lanes / nibblesInWord, b.getI32Type()), bytes);
    Value spread = vector::ShuffleOp::create(
        b, packed, packed,
        llvm::map_to_vector(llvm::seq(lanes), [](int64_t lane) { return lane / nibblesInWord; }));
    Value codes = arith::AndIOp::create(b, spread, inPlace(15));
    centred = arith::SubIOp::create(b, b.createOrFold<arith::XOrIOp>(codes, inPlace(view.flip())),
                                    inPlace(half));
  }
  Value numbers = arith::SIToFPOp::create(b, floats, centred);
  if (view.zero == half)
    return numbers;
  return arith::AddFOp::create(b, numbers, perLane(b.getF32Type(), [&](int64_t lane) {
                                 return b.getF32FloatAttr(
                                     std::ldexp(float(half - view.zero), int(shiftOf(lane))));
                               }));
}

Value Loader::laneFactors(const Quantized &view) const {
  if (view.bits == 8)
    return nullptr;
  return perLane(b.getF32Type(), [&](int64_t lane) {
    return b.getF32FloatAttr(std::ldexp(1.0f, int(lane % nibblesInWord * -4)));
  });
}

SmallVector<Value> Loader::parameters(const Quantized &view, Int row, Int k) const {
  return llvm::map_to_vector(view.parameters, [&](Value matrix) {
    return everyLane(matrix, {row, k / view.groupOf(matrix)});
  });
}

Value Loader::weights(const Quantized &view, Int row, Int k, ValueRange parameters) const {
  Value numbers = magnifiedNumbers(view, row, k);
  if (Value factors = laneFactors(view))
    numbers = arith::MulFOp::create(b, numbers, factors);
  return view.weightsOf(b, numbers, parameters);
}

std::array<Value, 2> swapBlocks(ImplicitLocOpBuilder &b, Value x, Value y, int64_t block) {
  int64_t lanes = cast<VectorType>(x.getType()).getNumElements();
  SmallVector<int64_t> upper, lower;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    upper.push_back(lane & block ? lanes + lane - block : lane);
    lower.push_back(upper.back() + block);
  }
  return {vector::ShuffleOp::create(b, x, y, upper), vector::ShuffleOp::create(b, x, y, lower)};
}

} // namespace lh::cpu
