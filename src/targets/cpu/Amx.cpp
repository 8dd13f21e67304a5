// The packed words lie just as AMX takes them. Its eight registers are numbered by hand: four for
// the sums, and two for each operand. The sums come back through scratch, for the epilogue.

#include "targets/cpu/Amx.h"

namespace lh::cpu {
namespace {

constexpr int64_t wordBytes = 4, firstOfA = 4, firstOfB = 6, registerCount = 8;

class AmxBuilder {
public:
  AmxBuilder(Nest nest, vector::TransferReadOp wordsOfA, vector::TransferReadOp wordsOfB)
      : nest(nest), rowsOfA(wordsOfA.getBase()), panels(wordsOfB.getBase()),
        tile(cast<VectorType>(nest.depth.getResult(0).getType())),
        task(nest.depth->getParentOfType<scf::ForallOp>()), b(nest.depth.getLoc(), nest.depth) {}

  void run() {
    b.setInsertionPointToStart(task.getBody());
    Value sums =
        memref::AllocOp::create(b, MemRefType::get(tile.getShape(), tile.getElementType()));
    configure();
    b.setInsertionPoint(task.getTerminator());
    call("tilerelease", {});
    fillLastStep();

    b.setInsertionPoint(nest.depth);
    Int panel = panelOf(nest.columns.getInductionVar());
    forEachSum([&](Value sum, int64_t, int64_t) { call("tilezero", sum); });
    auto loop = scf::ForOp::create(b, indexConstant(b, 0), nest.depth.getUpperBound(),
                                   indexConstant(b, amxSide));
    b.setInsertionPointToStart(loop.getBody());
    Value k = loop.getInductionVar();
    for (int64_t i = 0; i < countAlong(0); ++i)
      access("tileloadd64", number(firstOfA + i), rowsOfA, {indexConstant(b, i * amxSide), k});
    for (int64_t j = 0; j < countAlong(1); ++j)
      access("tileloadd64", number(firstOfB + j), panels,
             {panel, k, indexConstant(b, j * amxSide)});
    forEachSum([&](Value sum, int64_t i, int64_t j) {
      call(tile.getElementType().isInteger() ? "tdpbssd" : "tdpbf16ps",
           {sum, number(firstOfA + i), number(firstOfB + j)});
    });

    b.setInsertionPointAfter(loop);
    forEachSum([&](Value sum, int64_t i, int64_t j) {
      access("tilestored64", sum, sums,
             {indexConstant(b, i * amxSide), indexConstant(b, j * amxSide)});
    });
    Value zero = indexConstant(b, 0), result = readTile(b, {sums, {zero, zero}}, tile.getShape());
    markInBounds(result.getDefiningOp<vector::TransferReadOp>());
    nest.depth.getResult(0).replaceAllUsesWith(result);
    nest.depth.erase();
  }

private:
  int64_t countAlong(unsigned side) const { return tile.getDimSize(side) / amxSide; }
  Value number(int64_t which) { return intConstant(b, which, 8); }
  Int panelOf(Value column) {
    return (Int{&b, column} - nest.columns.getLowerBound()) / tile.getDimSize(1);
  }

  void forEachSum(function_ref<void(Value, int64_t, int64_t)> body) {
    for (int64_t i = 0; i < countAlong(0); ++i)
      for (int64_t j = 0; j < countAlong(1); ++j)
        body(number(2 * i + j), i, j);
  }

  void call(const Twine &name, ValueRange operands) {
    LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.x86." + name), operands);
  }

  /// Of a buffer of words, which will become a thread's part of a larger one.
  Value addressOf(Value buffer, ValueRange indices) {
    Int element = indexOf(b, 0);
    for (auto [index, size] : llvm::zip(indices, cast<MemRefType>(buffer.getType()).getShape()))
      element = element * size + index;
    element = element + memref::ExtractStridedMetadataOp::create(b, buffer).getOffset();
    Int address =
        element * wordBytes + memref::ExtractAlignedPointerAsIndexOp::create(b, buffer).getResult();
    return LLVM::IntToPtrOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                    address.as(b.getI64Type()).value);
  }

  void access(StringRef instruction, Value which, Value buffer, ValueRange indices) {
    int64_t pitch = cast<MemRefType>(buffer.getType()).getShape().back() * wordBytes;
    call(instruction, {which, addressOf(buffer, indices), intConstant(b, pitch, 64)});
  }

  /// Every register gets its full size. The layout is that of LDTILECFG, with palette 1.
  void configure() {
    constexpr int64_t words = 16, firstWidth = 4, firstHeight = 12;
    Value settings = memref::AllocOp::create(b, MemRefType::get({words}, b.getI32Type()));
    std::array<int64_t, words> values = {1};
    std::fill_n(&values[firstWidth], registerCount / 2, amxSide * wordBytes * 0x10001);
    std::fill_n(&values[firstHeight], registerCount / 4, amxSide * 0x01010101);
    for (auto [i, value] : llvm::enumerate(values))
      memref::StoreOp::create(b, intConstant(b, value), settings, indexConstant(b, int64_t(i)));
    call("ldtilecfg", addressOf(settings, indexConstant(b, 0)));
  }

  /// A register takes 16 words along K, and so both operands need zeros up to a multiple of that.
  void fillLastStep() {
    Int steps{&b, nest.depth.getUpperBound()};
    auto writeZeros = [&](ArrayRef<int64_t> shape, const Position &to) {
      markInBounds(writeTile(b, zeroOf(b, VectorType::get(shape, b.getI32Type())), to));
    };
    b.setInsertionPoint(nest.columns);
    Value zero = indexConstant(b, 0);
    emitIf(b, steps.below(steps.roundUp(amxSide).value),
           [&] { writeZeros({tile.getDimSize(0), amxSide}, {rowsOfA, {zero, steps}}); });

    b.setInsertionPoint(nest.rows);
    Value row = enterLoop(b, "copy", steps, steps.roundUp(amxSide), 1, amxSide).getInductionVar();
    Value column = enterLoop(b, "copy", nest.columns.getLowerBound(), nest.columns.getUpperBound(),
                             tile.getDimSize(1), Nest::spanOf(nest.columns))
                       .getInductionVar();
    writeZeros({1, tile.getDimSize(1)}, {panels, {panelOf(column), row, indexConstant(b, 0)}});
  }

  Nest nest;
  Value rowsOfA, panels;
  VectorType tile;
  scf::ForallOp task;
  ImplicitLocOpBuilder b;
};

} // namespace

void multiplyByAmx(Nest nest, vector::TransferReadOp wordsOfA, vector::TransferReadOp wordsOfB) {
  AmxBuilder(nest, wordsOfA, wordsOfB).run();
}

} // namespace lh::cpu
