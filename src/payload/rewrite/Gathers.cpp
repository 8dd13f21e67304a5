#include "payload/rewrite/Gathers.h"

#include "passes/Int.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

namespace lh::payload {
namespace {

class GatherBuilder {
public:
  explicit GatherBuilder(ImplicitLocOpBuilder &b) : b(b) {}

  Value element(tensor::ExtractSliceOp op, ValueRange position) {
    SmallVector<Value> source;
    llvm::SmallBitVector dropped = op.getDroppedDims();
    size_t next = 0;
    for (auto [i, offset, stride] : llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides())) {
      Int start = indexOf(b, offset);
      source.push_back(dropped[i] ? start : indexOf(b, stride) * position[next++] + start.value);
    }
    return tensor::ExtractOp::create(b, op.getSource(), source);
  }

  Value element(tensor::InsertSliceOp op, ValueRange position) {
    SmallVector<Value> source;
    llvm::SmallBitVector dropped = op.getDroppedDims();
    Value inside = intConstant(b, 1, 1);
    for (auto [i, offset, size, stride] :
         llvm::enumerate(op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
      Int distance = indexOf(b, position[i]) - indexOf(b, offset).value;
      Value step = indexOf(b, stride);
      if (!isZeroInteger(offset) || !isOneInteger(stride) || !isWhole(size, op.getDestType(), i))
        inside = both(inside, both(distance.below((indexOf(b, size) * step).value),
                                   (distance % step).below(1)));
      if (!dropped[i])
        source.push_back(distance / step);
    }
    return choose(
        inside, [&] { return extract(op.getSource(), source); },
        [&] { return extract(op.getDest(), position); });
  }

  Value element(tensor::PadOp op, ValueRange position) {
    SmallVector<Value> source;
    Value inside = intConstant(b, 1, 1);
    for (auto [i, low, high] : llvm::enumerate(op.getMixedLowPad(), op.getMixedHighPad())) {
      Int index = indexOf(b, position[i]) - indexOf(b, low).value;
      if (!isZeroInteger(low) || !isZeroInteger(high))
        inside = both(inside, index.below(sizeOf(op.getSource(), i)));
      source.push_back(index);
    }
    return choose(
        inside, [&] { return extract(op.getSource(), source); },
        [&] { return inlined(op.getRegion(), position); });
  }

  Value element(tensor::ConcatOp op, ValueRange position) {
    return fromPieces(op.getInputs(), op.getDim(), position, indexConstant(b, 0));
  }

  Value element(tensor::GenerateOp op, ValueRange position) {
    return inlined(op.getBody(), position);
  }

  Value element(tensor::SplatOp op, ValueRange) { return op.getInput(); }

  Value element(tensor::InsertOp op, ValueRange position) {
    Value here = intConstant(b, 1, 1);
    for (auto [index, wanted] : llvm::zip(position, op.getIndices()))
      here = both(here, (indexOf(b, index) - wanted).below(1));
    return arith::SelectOp::create(b, here, op.getScalar(), extract(op.getDest(), position));
  }

  Value element(tensor::FromElementsOp op, ValueRange position) {
    Int number = indexOf(b, 0);
    for (auto [index, size] : llvm::zip(position, op.getType().getShape()))
      number = number * size + index;
    Value chosen = op.getElements().front();
    for (auto [i, value] : llvm::drop_begin(llvm::enumerate(op.getElements())))
      chosen = arith::SelectOp::create(b, number.below(int64_t(i)), chosen, value);
    return chosen;
  }

private:
  static bool isWhole(OpFoldResult size, ShapedType type, size_t dimension) {
    return getConstantIntValue(size) == type.getDimSize(dimension);
  }

  Value sizeOf(Value tensor, int64_t dimension) {
    return b.createOrFold<tensor::DimOp>(tensor, dimension);
  }
  Value both(Value x, Value y) { return b.createOrFold<arith::AndIOp>(y, x); }
  Value extract(Value tensor, ValueRange position) {
    return tensor::ExtractOp::create(b, tensor, position);
  }

  Value choose(Value condition, function_ref<Value()> first, function_ref<Value()> second) {
    OpBuilder::InsertionGuard guard(b);
    Block *outer = b.getInsertionBlock();
    Block::iterator here = b.getInsertionPoint();
    Region sides[2];
    Type type;
    for (auto [side, build] : {std::pair{&sides[0], first}, {&sides[1], second}}) {
      b.createBlock(side);
      type = scf::YieldOp::create(b, build()).getOperand(0).getType();
    }
    b.setInsertionPoint(outer, here);
    auto branch =
        scf::IfOp::create(b, type, condition, /*addThenBlock=*/false, /*addElseBlock=*/false);
    branch.getThenRegion().takeBody(sides[0]);
    branch.getElseRegion().takeBody(sides[1]);
    return branch.getResult(0);
  }

  Value inlined(Region &region, ValueRange position) {
    IRMapping mapping;
    mapping.map(region.getArguments(), position);
    for (Operation &op : region.front().without_terminator())
      b.clone(op, mapping);
    return mapping.lookupOrDefault(region.front().getTerminator()->getOperand(0));
  }

  /// By halves, so that many pieces do not nest deeply. The first begins at `start`.
  Value fromPieces(ValueRange pieces, uint64_t dimension, ValueRange position, Value start) {
    if (pieces.size() == 1) {
      SmallVector<Value> within(position);
      within[dimension] = indexOf(b, position[dimension]) - start;
      return extract(pieces.front(), within);
    }
    ValueRange early = pieces.take_front(pieces.size() / 2);
    Int middle = indexOf(b, start);
    for (Value piece : early)
      middle = middle + sizeOf(piece, dimension);
    return choose(
        indexOf(b, position[dimension]).below(middle.value),
        [&] { return fromPieces(early, dimension, position, start); },
        [&] { return fromPieces(pieces.drop_front(early.size()), dimension, position, middle); });
  }

  ImplicitLocOpBuilder &b;
};

/// Such as a transpose of heads and tokens.
bool movesWholeRows(GenericOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  return op.getNumDpsInputs() == 1 && op.getNumLoops() > 0 &&
         op.getBody()->getTerminator()->getOperand(0) == op.getBody()->getArgument(0) &&
         maps[0].isPermutation() && maps[0].getResults().back() == maps[1].getResults().back();
}

/// The element of an elementwise op's only result at `position`.
Value computeElement(ImplicitLocOpBuilder &b, GenericOp op, ValueRange position) {
  SmallVector<Value> loops(op.getNumLoops());
  for (auto [loop, index] : llvm::zip(loopsOf(op.getIndexingMapsArray().back()), position))
    loops[loop] = index;
  IRMapping mapping;
  for (OpOperand &operand : op->getOpOperands()) {
    if (!op.payloadUsesValueFromOperand(&operand))
      continue;
    AffineMap map = op.getMatchingIndexingMap(&operand);
    SmallVector<Value> indices;
    for (unsigned i = 0; i < map.getNumResults(); ++i)
      indices.push_back(b.createOrFold<affine::AffineApplyOp>(map.getSubMap(i), loops));
    mapping.map(op.getMatchingBlockArgument(&operand),
                tensor::ExtractOp::create(b, operand.get(), indices).getResult());
  }
  for (Operation &scalar : op.getBody()->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(scalar))
      mapping.map(index.getResult(), loops[index.getDim()]);
    else
      b.clone(scalar, mapping);
  }
  return mapping.lookupOrDefault(op.getBody()->getTerminator()->getOperand(0));
}

/// Such a padding is never stored, unless something is computed in it.
bool padsConvolution(Operation *extract) {
  auto gather = extract->getParentOfType<GenericOp>();
  return gather && isa<scf::IfOp>(extract->getParentOp()) &&
         llvm::any_of(gather->getUsers(), [](Operation *user) {
           auto op = dyn_cast<GenericOp>(user);
           if (!op || op.getNumDpsInputs() != 2 || op.getNumResults() != 1)
             return false;
           FailureOr<linalg::ConvolutionDimensions> loops = linalg::inferConvolutionDims(op);
           return succeeded(loops) && !loops->outputChannel.empty() && loops->depth.empty();
         });
}

} // namespace

Value createGather(ImplicitLocOpBuilder &b, Operation *any) {
  return llvm::TypeSwitch<Operation *, Value>(any)
      .Case<tensor::ExtractSliceOp, tensor::InsertSliceOp, tensor::PadOp, tensor::ConcatOp,
            tensor::GenerateOp, tensor::SplatOp, tensor::InsertOp, tensor::FromElementsOp>(
          [&](auto op) {
            Value result = op->getResult(0);
            ReifiedRankedShapedTypeDims sizes;
            if (failed(reifyResultShapes(b, op, sizes)))
              sizes = {isa<DestinationStyleOpInterface>(any)
                           ? tensor::getMixedSizes(b, b.getLoc(), op->getOperand(1))
                           : tensor::getMixedSizes(b, b.getLoc(), result)};
            Value gathered = createFromIndices(
                b, sizes[0], getElementTypeOrSelf(result),
                [&](ValueRange position) { return GatherBuilder(b).element(op, position); });
            return b.createOrFold<tensor::CastOp>(result.getType(), gathered);
          })
      .Default(Value());
}

void inlineIntoGathers(func::FuncOp function) {
  constexpr size_t mostOps = 128;
  // From the end, since an op that is inlined gathers its own operands from then on.
  SmallVector<GenericOp> ops(function.getOps<GenericOp>());
  DenseSet<Operation *> spent;
  for (GenericOp op : llvm::reverse(ops)) {
    if (op.getNumResults() != 1 || !isElementwise(op) || collect<Operation *>(op).size() > mostOps)
      continue;
    auto users = llvm::filter_to_vector(op->getUsers(), [&](Operation *user) {
      return !isa<tensor::DimOp>(user) &&
             !spent.contains(function.front().findAncestorOpInBlock(*user));
    });
    if (llvm::any_of(users, padsConvolution) && !filledValueOf(op.getResult(0)))
      continue;
    if (llvm::all_of(users, llvm::IsaPred<tensor::ExtractOp>) &&
        (users.size() <= 1 || filledValueOf(op.getResult(0))))
      spent.insert(op);
    // A constant costs nothing to repeat, and nor does a look at where a row came from.
    if (users.size() != 1 && !filledValueOf(op.getResult(0)) && !movesWholeRows(op))
      continue;
    for (Operation *user : users)
      if (auto extract = dyn_cast<tensor::ExtractOp>(user)) {
        ImplicitLocOpBuilder b(op.getLoc(), extract);
        extract.replaceAllUsesWith(computeElement(b, op, extract.getIndices()));
        extract.erase();
      }
  }
}

} // namespace lh::payload
