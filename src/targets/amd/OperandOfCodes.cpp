// Quantized weights are decoded on their way from memory to LDS, and so once for a whole workgroup.
// A scale that is left for the sums goes through LDS too, behind the weights.

#include "passes/views/Views.h"
#include "targets/amd/Operand.h"

#include <bit>

namespace lh::amd {
namespace {

constexpr int64_t wordBits = 32, scaleBytes = 4;

class Decoded final : public Operand {
public:
  Decoded(const Emitter &emit, const Panel &panel, const Staging &staging, View view)
      : Operand(emit, panel, staging, codesInUnit * panel.elementBytes),
        codes(Quantized::behind(view.matrix).value()), view(std::move(view)) {}

  int64_t bytes() const override {
    return Operand::bytes() + (codes.scale ? panel.rows * scaleBytes : 0);
  }
  int64_t loads() const override { return rounds() * valuesOfUnit(); }

  SmallVector<Value> fetch(Value, Int k) const override {
    SmallVector<Value> fetched;
    for (int64_t round = 0; round < rounds(); ++round) {
      auto [row, first] = unitIn(round);
      // Past the end, the last unit is read again.
      Int column = (view.k + k.value + first.value).min(codes.depth() - codesInUnit);
      fetched.push_back(emit.less(first, panel.depthLeft - k.value));
      fetched.push_back(
          load(0, row, column / codesInUnit, codes.depth() / codesInUnit, 2 * codes.bits));
      for (auto [i, parameter] : llvm::enumerate(codes.parameters)) {
        int64_t group = codes.groupOf(parameter);
        fetched.push_back(load(i + 1, row, column / group, codes.depth() / group,
                               getElementTypeOrSelf(parameter).getIntOrFloatBitWidth() / 8));
      }
    }
    return fetched;
  }

  void fill(Value stage, ArrayRef<Value> fetched) const override {
    for (int64_t round = 0; round < rounds(); ++round) {
      auto [row, first] = unitIn(round);
      ArrayRef<Value> own = fetched.slice(round * valuesOfUnit(), valuesOfUnit());
      SmallVector<Value> parameters = parametersOf(own.drop_front(2));
      SmallVector<Value> words = decoded(own[1], parameters);
      constexpr int64_t chunkWords = 8 * chunkBytes / wordBits;
      for (int64_t chunk = 0; chunk * chunkWords < std::ssize(words); ++chunk)
        store(placeOf(stage, row, first * panel.elementBytes + chunk * chunkBytes),
              ArrayRef(words).slice(chunk * chunkWords, chunkWords), own[0]);
      if (codes.scale)
        LLVM::StoreOp::create(emit.b, codes.scalesOf(emit.b, parameters), placeOfScale(stage, row),
                              scaleBytes);
    }
  }

  Value scales(Value stage, Int start, int64_t square) const override {
    if (!codes.scale)
      return nullptr;
    Int row = start + (emit.lane() / squareSide * laneSums).value + square * squareSide;
    return LLVM::LoadOp::create(emit.b, VectorType::get(laneSums, emit.b.getF32Type()),
                                placeOfScale(stage, row), chunkBytes);
  }

private:
  /// Whether it lies within K, its codes, and its parameters.
  int64_t valuesOfUnit() const { return 2 + std::ssize(codes.parameters); }

  /// Its row, and its first k within the step.
  std::array<Int, 2> unitIn(int64_t round) const {
    Int number = numberIn(round, emit.thread());
    int64_t ofRow = depth() / codesInUnit;
    return {number / ofRow, number % ofRow * codesInUnit};
  }

  /// From one of the view's matrices, whose rows are `columns` items of `itemBytes`.
  Value load(size_t source, Int row, Int column, int64_t columns, int64_t itemBytes) const {
    Int skipped = view.row.as(emit.b.getI64Type()) * (columns * itemBytes);
    return emit.load(
        emit.bitsType(itemBytes), emit.descriptor(emit.advance(view.sources[source], skipped)),
        emit.offsetIf(emit.less(row, panel.rowsLeft), (row * columns + column.value) * itemBytes));
  }

  SmallVector<Value> parametersOf(ArrayRef<Value> loaded) const {
    SmallVector<Value> parameters;
    for (auto [matrix, bits] : llvm::zip(codes.parameters, loaded)) {
      Type type = getElementTypeOrSelf(matrix);
      Value integer = emit.bitcast(bits, emit.b.getIntegerType(type.getIntOrFloatBitWidth()));
      parameters.push_back(emit.b.createOrFold<arith::BitcastOp>(type, integer));
    }
    return parameters;
  }

  /// From the words of a unit's codes to those of its weights.
  SmallVector<Value> decoded(Value packedCodes, ValueRange parameters) const {
    SmallVector<Value> weights;
    for (Value word : vector::ToElementsOp::create(emit.b, packedCodes).getResults())
      for (Value number : numbersOf(emit.number(word)))
        weights.push_back(codes.weightsOf(emit.b, number, parameters));
    SmallVector<Value> words;
    int64_t ofWord = wordBits / 8 / panel.elementBytes;
    for (int64_t first = 0; first < codesInUnit; first += ofWord)
      words.push_back(wordOf(ArrayRef(weights).slice(first, ofWord)));
    return words;
  }

  /// In f32. One instruction makes a code the last byte of 2^23, where it counts as itself, and one
  /// subtracts that power from two of them.
  SmallVector<Value> numbersOf(Int word) const {
    ImplicitLocOpBuilder &b = emit.b;
    constexpr float power = 1 << 23;
    constexpr int64_t eachByte = 0x01010101, upperThreeBytes = 0x07060500;
    auto inEachByte = [](int64_t value) { return static_cast<int32_t>(value * eachByte); };
    int64_t ofByte = 8 / codes.bits;
    SmallVector<Value> raised;
    for (int64_t i = 0; i < wordBits / codes.bits; ++i) {
      Int apart = word.with<arith::ShRUIOp>(i % ofByte * codes.bits)
                      .with<arith::AndIOp>(inEachByte((1 << codes.bits) - 1));
      Value bits = emit.pickBytes(emit.number(std::bit_cast<int32_t>(power)),
                                  apart ^ inEachByte(codes.flip()), upperThreeBytes + i / ofByte);
      raised.push_back(emit.bitcast(bits, b.getF32Type()));
    }
    auto type = VectorType::get(std::ssize(raised), b.getF32Type());
    Value start = arith::ConstantOp::create(
        b, DenseElementsAttr::get(type, power + static_cast<float>(codes.zero)));
    Value all = arith::SubFOp::create(b, vector::FromElementsOp::create(b, type, raised), start);
    return vector::ToElementsOp::create(b, all).getResults();
  }

  /// The weights are in f32, and the operand's type holds them exactly.
  Value wordOf(ArrayRef<Value> weights) const {
    ImplicitLocOpBuilder &b = emit.b;
    auto bitsOf = [&](Value real) { return emit.number(emit.bitcast(real, b.getI32Type())); };
    Type type = getElementTypeOrSelf(view.matrix);
    if (type.isF32())
      return bitsOf(weights[0]);
    constexpr int64_t upperHalves = 0x07060302;
    if (type.isBF16())
      return emit.pickBytes(bitsOf(weights[1]), bitsOf(weights[0]), upperHalves);
    Value both = vector::FromElementsOp::create(b, VectorType::get(2, b.getF32Type()), weights);
    return bitsOf(arith::TruncFOp::create(b, VectorType::get(2, type), both));
  }

  /// Past K it meets zeros of a, but an infinite weight would make NaNs of those.
  void store(Value place, ArrayRef<Value> words, Value isWithinK) const {
    ImplicitLocOpBuilder &b = emit.b;
    Value chunk = vector::FromElementsOp::create(b, emit.bitsType(chunkBytes), words);
    if (!panel.wholeSteps)
      chunk = arith::SelectOp::create(b, isWithinK, chunk, zeroOf(b, chunk.getType()));
    LLVM::StoreOp::create(b, chunk, place, chunkBytes);
  }

  Value placeOfScale(Value stage, Int row) const {
    return emit.advance(stage, row * scaleBytes + (staging.offset + Operand::bytes()));
  }

  Quantized codes;
  View view;
};

} // namespace

std::unique_ptr<Operand> operandOfCodes(const Emitter &emit, const Panel &panel,
                                        const Staging &staging) {
  return std::make_unique<Decoded>(emit, panel, staging, panel.view.value());
}

} // namespace lh::amd
