#include "passes/attention/Function.h"

namespace lh::attention {
namespace {

using linalg::GenericOp;

struct Ops {
  GenericOp products, scores;
  linalg::SoftmaxOp softmax;
  GenericOp sums;
  linalg::CopyOp rounded;
};

Value argumentOf(Value tensor) {
  auto view = tensor.getDefiningOp<tensor::ExpandShapeOp>();
  return dyn_cast<BlockArgument>(view ? view.getSrc() : tensor);
}

std::optional<Ops> findOps(func::FuncOp host) {
  auto generics = llvm::to_vector(host.getOps<GenericOp>());
  auto softmaxes = llvm::to_vector(host.getOps<linalg::SoftmaxOp>());
  auto copies = llvm::to_vector(host.getOps<linalg::CopyOp>());
  if (generics.size() != 3 || softmaxes.size() != 1 || copies.size() != 1)
    return std::nullopt;
  Ops ops{generics[0], generics[1], softmaxes[0], generics[2], copies[0]};
  auto isStack = [](Value tensor) {
    return argumentOf(tensor) && cast<ShapedType>(argumentOf(tensor).getType()).getRank() == 3;
  };
  auto isEmpty = [](Value tensor) { return tensor.getDefiningOp<tensor::EmptyOp>() != nullptr; };
  bool fits = ops.products.getNumDpsInputs() == 2 && ops.sums.getNumDpsInputs() == 2 &&
              ops.scores->getOperand(0) == ops.products.getResult(0) &&
              ops.softmax.getInput() == ops.scores.getResult(0) &&
              ops.sums.getInputs()[0] == ops.softmax->getResult(0) &&
              ops.rounded.getInputs()[0] == ops.sums.getResult(0) &&
              argumentOf(ops.products.getInputs()[0]) && isStack(ops.products.getInputs()[1]) &&
              isStack(ops.sums.getInputs()[1]) &&
              llvm::all_of(ops.scores.getInputs().drop_front(), argumentOf) &&
              isEmpty(ops.scores.getOutputs()[0]) && isEmpty(ops.rounded.getOutputs()[0]);
  return fits ? std::optional(ops) : std::nullopt;
}

void takeMemrefs(func::FuncOp host) {
  for (BlockArgument argument : host.getArguments())
    if (auto type = dyn_cast<RankedTensorType>(argument.getType()))
      argument.setType(MemRefType::get(type.getShape(), type.getElementType()));
  for (tensor::DimOp size : collect<tensor::DimOp>(host)) {
    ImplicitLocOpBuilder b(size.getLoc(), size);
    size.replaceAllUsesWith(
        memref::DimOp::create(b, size->getOperand(0), size.getIndex()).getResult());
    size.erase();
  }
}

Tensor tensorOf(GenericOp op, unsigned input, ImplicitLocOpBuilder &b) {
  OpOperand &operand = op->getOpOperand(input);
  auto view = operand.get().getDefiningOp<tensor::ExpandShapeOp>();
  Value buffer = view ? view->getOperand(0) : operand.get();
  return {buffer, view ? view.getMixedOutputShape() : sizesOf(b, buffer),
          op.getMatchingIndexingMap(&operand)};
}

SmallVector<OpFoldResult> sizesOfEmpty(Value tensor) {
  return tensor.getDefiningOp<tensor::EmptyOp>().getMixedSizes();
}

} // namespace

FailureOr<Function> Function::read(func::FuncOp host, const Tiling &tiling) {
  std::optional<Ops> ops = findOps(host);
  if (!ops)
    return host.emitError("expected a kernel of the kind 'attention', as its first stage has it");
  if (std::min({tiling.queries, tiling.keys, tiling.splits}) < 1)
    return host.emitError("expected tiles of at least one query and key, and at least one split");
  SmallVector<unsigned> batchLoops, queryLoops;
  for (unsigned loop = 0; loop + 1 < ops->scores.getNumLoops(); ++loop) {
    bool hasOwnKeys = ops->products.getIndexingMapsArray()[1].isFunctionOfDim(loop) ||
                      ops->sums.getIndexingMapsArray()[1].isFunctionOfDim(loop);
    (hasOwnKeys ? batchLoops : queryLoops).push_back(loop);
  }
  Function function(host, tiling, Scores(ops->scores, queryLoops));
  // The limits then move one way through a tile, and as little as they can.
  if (std::optional<Scores::Movement> movement = function.scores.movement) {
    llvm::erase(queryLoops, movement->loop);
    queryLoops.insert(queryLoops.begin(), movement->loop);
  }
  function.batchLoops = batchLoops;
  function.queryLoops = queryLoops;
  function.zeroIfHidden = ops->softmax->hasAttr(zeroIfHiddenAttribute);
  function.headSize = ops->products.getStaticLoopRanges().back();
  function.valueSize = ops->sums.getStaticLoopRanges().back();
  if (ShapedType::isDynamic(function.headSize) || ShapedType::isDynamic(function.valueSize))
    return host.emitError("expected heads of a static size");

  takeMemrefs(host);
  ImplicitLocOpBuilder b = function.atEnd();
  function.sizes = sizesOfEmpty(ops->scores.getOutputs()[0]);
  function.queries = tensorOf(ops->products, 0, b);
  function.keys = tensorOf(ops->products, 1, b);
  function.values = tensorOf(ops->sums, 1, b);
  for (unsigned input = 1; input < ops->scores.getNumDpsInputs(); ++input)
    function.ofScore.push_back(tensorOf(ops->scores, input, b));
  Value result = ops->rounded.getOutputs()[0];
  function.out = {memref::AllocOp::create(b, sizesOfEmpty(result), getElementTypeOrSelf(result)),
                  sizesOfEmpty(result), ops->sums.getIndexingMapsArray().back()};
  function.allocate();
  return function;
}

void Function::allocate() {
  ImplicitLocOpBuilder b = atEnd();
  host->getParentOp()->setAttr(gpu::GPUDialect::getContainerModuleAttrName(), b.getUnitAttr());
  if (tiling.splits > 1) {
    Int parts = batch(b) * queryCount(b).value * tiling.splits;
    auto scratch = [&](int64_t each) {
      return memref::AllocOp::create(b, getAsOpFoldResult(ValueRange{parts * each}),
                                     b.getF32Type());
    };
    partialSums = scratch(valueSize);
    partialWeights = scratch(2);
  }
  b.setInsertionPointAfter(host);
  gpu::GPUModuleOp::create(b, "kernels");
}

void Function::finish() {
  Block &body = host.front();
  body.getTerminator()->setOperands(out.buffer);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (llvm::any_of(op.getResultTypes(), llvm::IsaPred<TensorType>))
      op.erase();
  host.setType(FunctionType::get(host.getContext(), body.getArgumentTypes(), out.buffer.getType()));
}

ImplicitLocOpBuilder Function::atEnd() const {
  return ImplicitLocOpBuilder::atBlockTerminator(host.getLoc(), &host.front());
}

Int Function::productOf(ImplicitLocOpBuilder &b, ArrayRef<unsigned> loops) const {
  Int all = indexOf(b, 1);
  for (unsigned loop : loops)
    all = all * indexOf(b, sizes[loop]).value;
  return all;
}

Int Function::tileCount(ImplicitLocOpBuilder &b) const {
  return batch(b) * queryCount(b).ceilDiv(tiling.queries).value * tiling.splits;
}

} // namespace lh::attention
