// The product is swapped, so that the weights are wgmma's first operand, which may be in registers.
// A scale that is wider than the weights multiplies each group's sums, and so rounds nothing.

#include "targets/cuda/Decoder.h"
#include "targets/cuda/Steps.h"
#include "targets/cuda/attention/Instructions.h"

#include <numeric>

namespace lh::cuda {
namespace {

/// The most along K whose weights are in registers at once.
constexpr int64_t longestRun = 128;
/// From here on, the products take longer than decoding.
constexpr int64_t manyRows = 64;

class QuantizedMmaBuilder {
public:
  QuantizedMmaBuilder(vector::ContractionOp product, const Quantized &view)
      : product(product), view(view), b(product.getLoc(), product),
        emit(b, product.getLhsType().getElementType()),
        codes(product.getRhs().getDefiningOp()->getOperands()),
        tile(cast<VectorType>(product.getType())), type(product.getLhsType().getElementType()),
        consumers(tile.getDimSize(1) / warpgroupRows), depth(product.getRhsType().getDimSize(1)),
        oneGroup(view.group() == view.depth()),
        run(std::gcd(longestRun, oneGroup ? depth : std::gcd(depth, view.group()))),
        registers(LLVM::LLVMStructType::getLiteral(
            b.getContext(), SmallVector<Type>(tile.getDimSize(0) / 2, b.getF32Type()))) {}

  void build() {
    scf::ForOp steps = kLoopOf(product);
    Operation *whole = steps ? steps : product.getOperation();
    Value initial = steps ? steps.getInitArgs()[0] : product.getAcc();
    auto uses = llvm::to_vector(llvm::make_pointer_range(whole->getUses()));
    b.setInsertionPoint(whole);
    Value sums = LLVM::ZeroOp::create(b, registers);
    if (steps) {
      steps.getInitArgsMutable().assign(sums);
      (sums = steps.getRegionIterArg(0)).setType(registers);
    }
    b.setInsertionPoint(product);
    sums = gathered(multiply(spread(sums)));
    if (steps) {
      product.replaceAllUsesWith(sums);
      (sums = steps.getResult(0)).setType(registers);
      b.setInsertionPointAfter(steps);
    }
    if (view.scale && oneGroup)
      sums = gathered(addScaled({}, spread(sums), loadParameters(indexOf(b, 0))));
    Value result = UnrealizedConversionCastOp::create(b, tile, sums).getResult(0);
    if (!matchPattern(initial, m_AnyZeroFloat()))
      result = arith::AddFOp::create(b, result, initial);
    for (OpOperand *use : uses)
      use->set(result);
    product.erase();
  }

private:
  /// For the thread's upper and its lower row.
  using Parameters = std::array<SmallVector<Value>, 2>;

  /// The loop carries the sums as one struct.
  Values spread(Value sums) {
    return llvm::map_to_vector(llvm::seq(tile.getDimSize(0) / 2), [&](int64_t i) -> Value {
      return LLVM::ExtractValueOp::create(b, sums, i);
    });
  }
  Value gathered(ValueRange sums) {
    Value all = LLVM::PoisonOp::create(b, registers);
    for (auto [i, sum] : llvm::enumerate(sums))
      all = LLVM::InsertValueOp::create(b, all, sum, int64_t(i));
    return all;
  }

  Int rowInTile() const {
    return (emit.read<NVVM::ThreadIdXOp>() / warpThreads - warpgroupWarps) * warpRows +
           (emit.lane() / 4).value;
  }

  /// Past an edge, those at the edge. The lanes that share a row also ask for its next sectors.
  Parameters loadParameters(Int k, bool prefetches = false) {
    constexpr int64_t sectorBits = 256;
    Parameters values;
    for (auto [half, own] : llvm::enumerate(values))
      for (Value matrix : view.parameters) {
        auto shape = cast<MemRefType>(matrix.getType());
        Int row = (rowInTile().as(b.getIndexType()) + codes[2] + int64_t(8 * half))
                      .min(shape.getDimSize(0) - 1);
        Int group = k / view.groupOf(matrix);
        int64_t last = shape.getDimSize(1) - 1,
                sector = sectorBits / shape.getElementTypeBitWidth();
        own.push_back(memref::LoadOp::create(b, matrix, ValueRange{row, group.min(last)}));
        if (!prefetches || last < sector)
          continue;
        Int later = ((emit.lane() % 4 + 1) * sector).as(b.getIndexType()) + group.value;
        memref::PrefetchOp::create(b, matrix, ValueRange{row, later.min(last)}, /*isWrite=*/false,
                                   /*localityHint=*/3, /*isDataCache=*/true);
      }
    return values;
  }

  Values multiply(const Values &sums) {
    // Before the wait for the stage, so that both waits pass together.
    Operation *wait = product;
    while (!isa<NVVM::MBarrierTryWaitParityOp>(wait))
      wait = wait->getPrevNode();
    b.setInsertionPoint(wait);
    SmallVector<Parameters> parameters;
    for (int64_t k = 0; k < depth; k += run)
      parameters.push_back(loadParameters(indexOf(b, codes[3]) + k, /*prefetches=*/k == 0));

    b.setInsertionPoint(product);
    Decoder decoder(b, view, type, emit.number(codes[0]), depth * view.bits / 8, rowInTile());
    if (consumers > 1 && tile.getDimSize(0) >= manyRows)
      return multiplyInTurns(decoder, parameters, sums);
    return multiplyWhileDecoding(decoder, parameters, sums);
  }

  /// Decodes the weights from `first` to `end`, and starts their products as one group. `whenReady`
  /// comes between the two.
  Values start(
      Decoder &decoder, const Parameters &parameters, int64_t first, int64_t end, Values sums,
      function_ref<void()> whenReady = [] {}) {
    SmallVector<SmallVector<Value>> weights;
    for (int64_t k = first; k < end; k += wgmmaDepth)
      weights.push_back(weightsAt(decoder, k, parameters));
    whenReady();
    NVVM::WgmmaFenceAlignedOp::create(b);
    for (auto [i, operand] : llvm::enumerate(weights))
      sums = emit.multiply(tile.getDimSize(0), sums, operand,
                           descriptorOfA(first + int64_t(i) * wgmmaDepth),
                           /*rightIsTransposed=*/false);
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
    return sums;
  }

  /// One warpgroup decodes while another has the tensor cores. Left to themselves, they would all
  /// do each at the same time.
  Values multiplyInTurns(Decoder &decoder, ArrayRef<Parameters> parameters, Values sums) {
    auto own = [&] { return emit.read<NVVM::ThreadIdXOp>() / warpgroupThreads; };
    auto passOn = [&] { emit.arriveAt(own() % consumers + 1, 2 * warpgroupThreads); };
    {
      OpBuilder::InsertionGuard guard(b);
      Operation *steps = kLoopOf(product);
      b.setInsertionPoint((steps ? steps : product)->getParentOfType<scf::ForOp>());
      emitIf(b, emit.number(consumers - 1).below(own().value), passOn);
    }
    for (int64_t first = 0; first < depth; first += run) {
      const Parameters &ofRun = parameters[first / run];
      Values partial = start(decoder, ofRun, first, first + run, scalesRuns() ? Values() : sums,
                             [&] { emit.waitAt(own(), 2 * warpgroupThreads); });
      passOn();
      partial = emit.await(partial, 0);
      sums = scalesRuns() ? addScaled(sums, partial, ofRun) : partial;
    }
    return sums;
  }

  /// With few rows, decoding takes longest. So it goes on beside the products, and waits for them
  /// only when their partial sums fill the registers.
  Values multiplyWhileDecoding(Decoder &decoder, ArrayRef<Parameters> parameters, Values sums) {
    int64_t part = std::gcd(run, panelColumns);
    size_t mostWaiting = std::max<size_t>(manyRows / tile.getDimSize(0), 1);
    SmallVector<std::pair<Values, int64_t>> waiting;
    for (int64_t first = 0; first < depth; first += run) {
      Values partial = scalesRuns() ? Values() : sums;
      for (int64_t k = first; k < first + run; k += part)
        partial = start(decoder, parameters[first / run], k, k + part, partial);
      waiting.emplace_back(partial, first / run);
      if (!scalesRuns())
        sums = partial;
      if (waiting.size() < mostWaiting && first + run < depth)
        continue;
      NVVM::WgmmaWaitGroupSyncOp::create(b, 0);
      for (const auto &[own, number] : std::exchange(waiting, {}))
        sums = scalesRuns() ? addScaled(sums, emit.pin(own), parameters[number]) : sums;
      if (!scalesRuns())
        sums = emit.pin(sums);
    }
    return sums;
  }

  bool scalesRuns() const { return view.scale && !oneGroup; }

  /// The four registers of one wgmma.
  SmallVector<Value> weightsAt(Decoder &decoder, int64_t k, const Parameters &parameters) {
    SmallVector<Value> words(4);
    for (int64_t half : {0, 1}) {
      auto pairs = llvm::map_to_vector(parameters[half], [&](Value value) -> Value {
        return vector::BroadcastOp::create(b, VectorType::get(2, value.getType()), value);
      });
      for (auto [i, numbers] : llvm::enumerate(decoder.numbersAt(half, k)))
        words[2 * i + half] =
            LLVM::BitcastOp::create(b, b.getI32Type(), view.weightsOf(b, numbers, pairs));
    }
    return words;
  }

  /// Without `total`, only the scaled sums.
  Values addScaled(ValueRange total, Values sums, const Parameters &parameters) {
    std::array<Value, 2> scales = {view.scalesOf(b, parameters[0]),
                                   view.scalesOf(b, parameters[1])};
    for (auto [i, sum] : llvm::enumerate(sums)) {
      Value scale = scales[rowOfRegister(i)];
      sum = total.empty() ? arith::MulFOp::create(b, sum, scale).getResult()
                          : LLVM::FMAOp::create(b, sum, scale, total[i]).getResult();
    }
    return sums;
  }

  Value descriptorOfA(int64_t k) {
    Int offset = emit.number(product.getLhs().getDefiningOp()->getOperand(0));
    int64_t panelDistance = tile.getDimSize(0) * rowBytes;
    return emit
        .descriptors(offset, panelDistance, k / panelColumns * panelDistance + k % panelColumns * 2)
        .front();
  }

  vector::ContractionOp product;
  const Quantized &view;
  ImplicitLocOpBuilder b;
  Instructions emit;
  /// As the pipeline leaves them: the offset in shared memory, the view, the tile's n and its k.
  SmallVector<Value> codes;
  VectorType tile;
  Type type;
  int64_t consumers, depth;
  bool oneGroup;
  int64_t run;
  LLVM::LLVMStructType registers;
};

} // namespace

LogicalResult lowerToQuantizedWgmma(vector::ContractionOp product, const Quantized &view) {
  Type type = product.getLhsType().getElementType();
  if (sharedOutOperand(product) != 1 || !liesAlongK(product, 0) ||
      (!type.isF16() && !type.isBF16()) || func::FuncOp(view.weight).getResultTypes()[0] != type)
    return product.emitError("expected a swapped product, of an a along K and of weights that are "
                             "both f16 or both bf16");
  QuantizedMmaBuilder(product, view).build();
  return success();
}

} // namespace lh::cuda
