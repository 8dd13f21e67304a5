// The product is swapped, so that the weights are wgmma's first operand, which may be in registers.
// A scale that is wider than the weights multiplies each group's sums, and so rounds nothing.

#include "targets/cuda/Decoder.h"
#include "targets/cuda/Steps.h"
#include "targets/cuda/WarpProducts.h"
#include "targets/cuda/WeightParameters.h"

#include <numeric>

namespace lh::cuda {
namespace {

/// The most along K whose weights are in registers at once.
constexpr int64_t longestRun = 128;
/// From here on, the products take longer than decoding.
constexpr int64_t manyRows = 64;

class QuantizedMmaBuilder {
public:
  QuantizedMmaBuilder(vector::ContractionOp product, const Quantized &view, bool inWarps)
      : product(product), view(view), inWarps(inWarps), b(product.getLoc(), product),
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
    b.setInsertionPoint(steps ? steps.getOperation() : waitForStage());
    prepare();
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
      sums = gathered(addScaled({}, spread(sums), weightParameters->load(indexOf(b, 0))));
    sums = gathered(finished(spread(sums)));
    Value result = UnrealizedConversionCastOp::create(b, tile, sums).getResult(0);
    if (!matchPattern(initial, m_AnyZeroFloat()))
      result = arith::AddFOp::create(b, result, initial);
    for (OpOperand *use : uses)
      use->set(result);
    product.erase();
  }

private:
  using Parameters = WeightParameters::OfRun;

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

  Values finished(Values sums) {
    if (double factor = Decoder::shortfall(view, type); factor != 1)
      for (Value &sum : sums)
        sum =
            arith::MulFOp::create(b, sum, arith::ConstantOp::create(b, b.getF32FloatAttr(factor)));
    return inWarps ? warpProducts->inOrder(sums) : sums;
  }

  /// What does not change along K.
  void prepare() {
    Int row = (emit.read<NVVM::ThreadIdXOp>() / warpThreads - warpgroupWarps) * warpRows +
              (emit.lane() / 4).value;
    decoder.emplace(emit, view, type, depth * view.bits / 8, row);
    if (inWarps)
      warpProducts.emplace(emit, tile.getDimSize(0));
    weightParameters.emplace(emit, view, row + emit.number(inFirstStep(codes[2])).value,
                             indexOf(b, inFirstStep(codes[3])), depth, run);
  }

  /// Computes an index here, before the K loop.
  Value inFirstStep(Value index) {
    scf::ForOp steps = kLoopOf(product);
    if (!steps || steps.isDefinedOutsideOfLoop(index))
      return index;
    if (index == steps.getInductionVar())
      return steps.getLowerBound();
    IRMapping firsts;
    for (Value operand : index.getDefiningOp()->getOperands())
      firsts.map(operand, inFirstStep(operand));
    return b.clone(*index.getDefiningOp(), firsts)->getResult(0);
  }

  Operation *waitForStage() const {
    Operation *wait = product;
    while (!isa<NVVM::MBarrierTryWaitParityOp>(wait))
      wait = wait->getPrevNode();
    return wait;
  }

  Values multiply(const Values &sums) {
    b.setInsertionPoint(waitForStage());
    SmallVector<Parameters> parameters = weightParameters->take(indexOf(b, codes[3]));
    b.setInsertionPoint(product);
    decoder->readFrom(emit.number(codes[0]));
    if (inWarps)
      return multiplyInWarps(parameters, sums);
    if (consumers > 1 && tile.getDimSize(0) >= manyRows)
      return multiplyInTurns(parameters, sums);
    return multiplyWhileDecoding(parameters, sums);
  }

  /// Decodes the weights from `first` to `end`, and starts their products as one group. `whenReady`
  /// comes between the two.
  Values start(
      const Parameters &parameters, int64_t first, int64_t end, Values sums,
      function_ref<void()> whenReady = [] {}) {
    SmallVector<SmallVector<Value>> weights;
    for (int64_t k = first; k < end; k += wgmmaDepth)
      weights.push_back(weightsAt(k, parameters));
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
  Values multiplyInTurns(ArrayRef<Parameters> parameters, Values sums) {
    Int own;
    auto passOn = [&] { emit.arriveAt(own % consumers + 1, 2 * warpgroupThreads); };
    {
      OpBuilder::InsertionGuard guard(b);
      Operation *steps = kLoopOf(product);
      b.setInsertionPoint((steps ? steps : product)->getParentOfType<scf::ForOp>());
      own = emit.warp() / warpgroupWarps;
      emitIf(b, emit.number(consumers - 1).below(own.value), passOn);
    }
    // Only the first part is decoded before the turn, and the others beside its products.
    int64_t part = std::gcd(run, 2 * wgmmaDepth);
    for (int64_t first = 0; first < depth; first += run) {
      const Parameters &ofRun = parameters[first / run];
      Values partial = start(ofRun, first, first + part, scalesRuns() ? Values() : sums,
                             [&] { emit.waitAt(own, 2 * warpgroupThreads); });
      for (int64_t k = first + part; k < first + run; k += part)
        partial = start(ofRun, k, k + part, partial);
      passOn();
      partial = emit.await(partial, 0);
      sums = scalesRuns() ? addScaled(sums, partial, ofRun) : partial;
    }
    return sums;
  }

  /// With few rows, decoding takes longest. So it goes on beside the products, and waits for them
  /// only when their partial sums fill the registers.
  Values multiplyWhileDecoding(ArrayRef<Parameters> parameters, Values sums) {
    int64_t part = std::gcd(run, panelColumns);
    size_t mostWaiting = std::max<size_t>(manyRows / tile.getDimSize(0), 1);
    SmallVector<std::pair<Values, int64_t>> waiting;
    for (int64_t first = 0; first < depth; first += run) {
      Values partial = scalesRuns() ? Values() : sums;
      for (int64_t k = first; k < first + run; k += part)
        partial = start(parameters[first / run], k, k + part, partial);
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

  Values multiplyInWarps(ArrayRef<Parameters> parameters, Values sums) {
    for (auto [number, ofRun] : llvm::enumerate(parameters)) {
      Values partial = scalesRuns() ? Values() : sums;
      for (int64_t within = 0; within < run; within += WarpProducts::depth) {
        int64_t k = int64_t(number) * run + within;
        WarpProducts::Weights weights;
        for (int64_t half : {0, 1})
          for (auto [i, numbers] : llvm::enumerate(decoder->wordOfNumbersAt(half, k)))
            weights[half][i] = weigh(numbers, ofRun[half]);
        partial = warpProducts->multiply(partial, weights, offsetOfA(), k);
      }
      sums = scalesRuns() ? addScaled(sums, partial, ofRun) : partial;
    }
    return sums;
  }

  bool scalesRuns() const { return view.scale && !oneGroup; }

  /// A register of two weights.
  Value weigh(Value numbers, ValueRange parameters) {
    auto pairs = llvm::map_to_vector(parameters, [&](Value value) -> Value {
      return vector::BroadcastOp::create(b, VectorType::get(2, value.getType()), value);
    });
    return LLVM::BitcastOp::create(b, b.getI32Type(), view.weightsOf(b, numbers, pairs));
  }

  /// The four registers of one wgmma.
  SmallVector<Value> weightsAt(int64_t k, const Parameters &parameters) {
    SmallVector<Value> words(4);
    for (int64_t half : {0, 1})
      for (auto [i, numbers] : llvm::enumerate(decoder->numbersAt(half, k)))
        words[2 * i + half] = weigh(numbers, parameters[half]);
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

  Int offsetOfA() { return emit.number(product.getLhs().getDefiningOp()->getOperand(0)); }

  Value descriptorOfA(int64_t k) {
    int64_t panelDistance = tile.getDimSize(0) * rowBytes;
    return emit
        .descriptors(offsetOfA(), panelDistance,
                     k / panelColumns * panelDistance + k % panelColumns * 2)
        .front();
  }

  vector::ContractionOp product;
  const Quantized &view;
  bool inWarps;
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
  std::optional<Decoder> decoder;
  std::optional<WarpProducts> warpProducts;
  std::optional<WeightParameters> weightParameters;
};

} // namespace

LogicalResult lowerToQuantizedWgmma(vector::ContractionOp product, const Quantized &view,
                                    bool inWarps) {
  Type type = product.getLhsType().getElementType();
  if (sharedOutOperand(product) != 1 || !liesAlongK(product, 0) ||
      (!type.isF16() && !type.isBF16()) || func::FuncOp(view.weight).getResultTypes()[0] != type)
    return product.emitError("expected a swapped product, of an a along K and of weights that are "
                             "both f16 or both bf16");
  if (inWarps && (view.bits != 4 || view.group() % WarpProducts::depth != 0))
    return product.emitError("'in_warps' takes codes of 4 bits, in groups of a multiple of 32");
  QuantizedMmaBuilder(product, view, inWarps).build();
  return success();
}

} // namespace lh::cuda
