#include "passes/attention/Kernel.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

namespace lh::attention {

static Int choose(Value condition, Int ifTrue, Int ifFalse) {
  return {ifTrue.b, ifTrue.b->createOrFold<arith::SelectOp>(condition, ifTrue, ifFalse)};
}

Kernel::Kernel(const Function &function, StringRef suffix, Value groups, int64_t groupSize)
    : function(function), b(function.atEnd()) {
  auto module = cast<gpu::GPUModuleOp>(function.host->getNextNode());
  b.setInsertionPointToEnd(module.getBody());
  op = gpu::GPUFuncOp::create(b, (function.host.getName() + suffix).str(),
                              b.getFunctionType({}, {}));
  op->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());

  ImplicitLocOpBuilder host = function.atEnd();
  Value one = indexConstant(host, 1);
  gpu::LaunchFuncOp::create(host, op, gpu::KernelDim3{groups, one, one},
                            gpu::KernelDim3{indexConstant(host, groupSize), one, one}, nullptr,
                            ValueRange());
  b.setInsertionPointToStart(&op.front());
  b.setInsertionPoint(gpu::ReturnOp::create(b));
}

Number Kernel::real(double value) {
  return {b, arith::ConstantOp::create(b, b.getF32FloatAttr(static_cast<float>(value)))};
}

Int Kernel::size(OpFoldResult value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return index(*constant);
  Value &passed = arguments[cast<Value>(value)];
  if (!passed) {
    ImplicitLocOpBuilder host(b.getLoc(), launchOf(op));
    passed = addArgument(op, arith::IndexCastOp::create(host, b.getI64Type(), cast<Value>(value)));
  }
  return {&b, arith::IndexCastOp::create(b, b.getIndexType(), passed)};
}

Value Kernel::argument(Value buffer) {
  Value &passed = arguments[buffer];
  if (!passed)
    passed = addArgument(op, buffer);
  return passed;
}

Value Kernel::flat(Value buffer) {
  int64_t rank = cast<MemRefType>(buffer.getType()).getRank();
  if (rank == 1)
    return argument(buffer);
  SmallVector<ReassociationIndices> all = {llvm::to_vector<2>(llvm::seq(rank))};
  return memref::CollapseShapeOp::create(b, argument(buffer), all);
}

Value Kernel::pointer(Value buffer, unsigned addressSpace) {
  Type type = b.getType<LLVM::LLVMPointerType>(addressSpace);
  return UnrealizedConversionCastOp::create(b, type, argument(buffer)).getResult(0);
}

Int Kernel::group() { return {&b, gpu::BlockIdOp::create(b, gpu::Dimension::x)}; }
Int Kernel::item() { return {&b, gpu::ThreadIdOp::create(b, gpu::Dimension::x)}; }

Value Kernel::load(Value buffer, Int offset) {
  return memref::LoadOp::create(b, flat(buffer), offset.value);
}

void Kernel::store(Value value, Value buffer, Int offset) {
  Value rounded = Number(b, value).to<arith::TruncFOp>(getElementTypeOrSelf(buffer)).get();
  if (isa<VectorType>(value.getType()))
    vector::StoreOp::create(b, rounded, flat(buffer), offset.value);
  else
    memref::StoreOp::create(b, rounded, flat(buffer), offset.value);
}

//===- Where things lie ---------------------------------------------------===//

Int Kernel::productOf(ArrayRef<unsigned> loops) {
  Int all = index(1);
  for (unsigned loop : loops)
    all = all * size(function.sizes[loop]).value;
  return all;
}

Int Kernel::tileCount() {
  return productOf(function.batchLoops) * tilesInBatch().value * function.tiling.splits;
}

Query Kernel::query(Int batch, Int number) {
  Int count = queryCount(), inside = number.min((count - 1).value);
  Values indices(function.keyLoop());
  auto setDigits = [&](Int rest, ArrayRef<unsigned> loops) {
    for (unsigned loop : llvm::reverse(loops)) {
      Value base = size(function.sizes[loop]);
      indices[loop] = loop == loops.front() ? rest : rest % base;
      rest = rest / base;
    }
  };
  setDigits(batch, function.batchLoops);
  setDigits(inside, function.queryLoops);
  bool tilesAreFull = count.known().value_or(1) % function.tiling.queries == 0 && count.known();
  return {indices, batch * count.value + inside.value,
          tilesAreFull ? intConstant(b, 1, 1) : number.below(count.value)};
}

/// Within some of the dimensions. The loops that `indices` has no value for are at 0.
Int Kernel::offsetAt(const Tensor &tensor, ValueRange indices, size_t firstDimension,
                     size_t endDimension) {
  Int offset = index(0);
  for (size_t i = firstDimension; i < endDimension; ++i) {
    offset = offset * size(tensor.shape[i]).value;
    auto loop = dyn_cast<AffineDimExpr>(tensor.map.getResult(i));
    if (loop && loop.getPosition() < indices.size())
      offset = offset + indices[loop.getPosition()];
  }
  return offset;
}

Int Kernel::offsetOf(const Tensor &tensor, const Query &query) {
  return offsetAt(tensor, query.indices, 0, tensor.shape.size());
}

Matrix Kernel::matrixOf(const Tensor &tensor, Int batch) {
  Values indices = query(batch, index(0)).indices;
  size_t key = llvm::find(tensor.map.getResults(), b.getAffineDimExpr(function.keyLoop())) -
               tensor.map.getResults().begin();
  Int pitch = index(1);
  for (OpFoldResult inner : ArrayRef(tensor.shape).drop_front(key + 1))
    pitch = pitch * size(inner).value;
  return {offsetAt(tensor, indices, 0, key),
          offsetAt(tensor, indices, key + 1, tensor.shape.size()), pitch};
}

//===- Which keys are seen ------------------------------------------------===//

Range Kernel::keysSeen(const Query &query) {
  Range seen{index(0), keyCount()};
  Values indices = query.indices;
  indices.push_back(index(0));
  IRMapping known;
  auto wide = [&](Value integer) -> Int {
    return {&b, convertScalarToDtype(b, b.getLoc(), integer, b.getI64Type(), false)};
  };
  for (const Scores::Limit &limit : function.scores.limits) {
    Int left = wide(evaluate(limit.left, indices, known));
    Int room = left - wide(evaluate(limit.right, indices, known)).value - limit.least;
    Int bound = limit.sign > 0 ? room * -1 : room + 1;
    Value inside = bound.with<arith::MaxSIOp>(0).min(wide(keyCount()).value).as(b.getIndexType());
    if (limit.sign > 0)
      seen.first = seen.first.max(inside);
    else
      seen.end = seen.end.min(inside);
  }
  return seen;
}

Range Kernel::keysSeen(const Tile &tile, const Query &query) {
  Range seen = keysSeen(query);
  if (function.tiling.splits > 1)
    seen.end = seen.end.min(tile.endOfKeys.value);
  return seen;
}

Tile Kernel::tile(Int number, bool inPairs) {
  auto [queries, keys, splits] = function.tiling;
  Int count = tilesInBatch(), split = number % splits;
  Int place = number / splits % count.value, batch = number / splits / count.value;
  if (inPairs)
    place = choose((place % 2).below(1), count - 1 - (place / 2).value, place / 2);
  else if (function.scores.hasLimits())
    place = count - 1 - place.value;

  // The limits all move one way, so the tile's first and last query have their extremes.
  Range ofFirst = keysSeen(query(batch, place * queries)),
        ofLast = keysSeen(query(batch, place * queries + (queries - 1)));
  Int first = ofFirst.first.min(ofLast.first.value), end = ofFirst.end.max(ofLast.end.value);
  Range whole{ofFirst.first.max(ofLast.first.value).ceilDiv(keys),
              ofFirst.end.min(ofLast.end.value) / keys};

  Int endBlock = end.ceilDiv(keys).max(1), firstBlock = (first / keys).min((endBlock - 1).value);
  if (splits > 1) {
    // A split that is left without a block goes through the last one, and sees nothing of it.
    Int each = (endBlock - firstBlock.value).ceilDiv(splits),
        own = firstBlock + (split * each.value).value;
    Value hasWork = own.below(endBlock.value);
    firstBlock = own.min((endBlock - 1).value);
    endBlock = endBlock.min((own + each.value).value);
    end = choose(hasWork, end, index(0));
    whole.end = choose(hasWork, whole.end, index(0));
  }
  return {batch, place * queries, split, {firstBlock, endBlock}, whole, end};
}

bool Kernel::needsMasks() {
  std::optional<int64_t> keys = keyCount().known();
  auto [queries, block, splits] = function.tiling;
  if (function.scores.hasLimits() || !keys || *keys % block != 0)
    return true;
  int64_t blocks = *keys / block;
  return ceilDiv(blocks, splits) * (splits - 1) >= blocks;
}

Value Kernel::isWhole(const Tile &tile, Int block) {
  if (!needsMasks())
    return intConstant(b, 1, 1);
  return b.createOrFold<arith::AndIOp>(tile.wholeBlocks.first.below((block + 1).value),
                                       block.below(tile.wholeBlocks.end.value));
}

//===- Scores and weights -------------------------------------------------===//

Value Kernel::evaluate(Value value, ValueRange indices, IRMapping &known) {
  if (known.contains(value))
    return known.lookup(value);
  Operation *source = value.getDefiningOp();
  bool isOutside = value.getParentBlock() != function.scores.op.getBody();
  if (isOutside && !isa_and_nonnull<arith::ConstantOp>(source)) {
    known.map(value, size(value).value);
  } else if (!source) {
    const Tensor &tensor = function.ofScore[cast<BlockArgument>(value).getArgNumber() - 1];
    known.map(value, load(tensor.buffer, offsetAt(tensor, indices, 0, tensor.shape.size())));
  } else if (auto loop = dyn_cast<linalg::IndexOp>(source)) {
    known.map(value, indices[loop.getDim()]);
  } else {
    for (Value operand : source->getOperands())
      evaluate(operand, indices, known);
    b.clone(*source, known);
  }
  return known.lookup(value);
}

Value Kernel::score(Value product, const Query &query, Int key) {
  if (function.scores.isPlain())
    return product;
  Values indices = query.indices;
  bool blocksAreFull = keyCount().known() && *keyCount().known() % function.tiling.keys == 0;
  indices.push_back(blocksAreFull ? key : key.min((keyCount() - 1).value));
  IRMapping known;
  known.map(function.scores.op.getBody()->getArgument(0), product);
  return evaluate(function.scores.rest, indices, known);
}

Number Kernel::lowestPeak() { return real(std::numeric_limits<float>::lowest()); }

// A plain score takes one fused multiply-add, under a peak that is already scaled. Any other may be
// as low as a float goes, as the masks of models are, and must meet its peak before it is scaled.

Number Kernel::peakOf(Number score) const {
  return function.scores.isPlain() ? score * exponentScale() : score;
}

Number Kernel::exponent(Number score, Number peak) const {
  return function.scores.isPlain() ? fma(score, exponentScale(), -peak) : gap(score, peak);
}

Number Kernel::gap(Number lower, Number higher) const {
  return function.scores.isPlain() ? lower - higher : (lower - higher) * exponentScale();
}

Number Kernel::inverseOf(Number total) const {
  Number inverse = total.like(1) / total;
  return function.zeroIfHidden ? select(total == 0, total, inverse) : inverse;
}

Kernel::Result Kernel::result(const Tile &tile, const Query &query, Number peak, Number total,
                              Value storesWeights) {
  if (function.tiling.splits == 1)
    return {function.out.buffer, offsetOf(function.out, query), inverseOf(total)};
  Int part = query.number * function.tiling.splits + tile.split.value;
  emitIf(b, b.createOrFold<arith::AndIOp>(query.exists, storesWeights), [&] {
    store(peak.get(), function.partialWeights, part * 2);
    store(total.get(), function.partialWeights, part * 2 + 1);
  });
  return {function.partialSums, part * function.valueSize, real(1)};
}

} // namespace lh::attention
