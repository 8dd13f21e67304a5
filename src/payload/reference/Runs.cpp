// In a grouped product, an index for each row picks the weights. The rows that follow each other
// with the same index are a plain product, which the host computes a hundred times faster.

#include "payload/reference/Steps.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Linalg/Utils/Utils.h>

namespace lh::payload::reference {

/// A vector of integers along a parallel loop, in a product that loads for itself.
static OpOperand *indexPerRowIn(linalg::GenericOp op) {
  std::optional<Summation> sum =
      op.getNumDpsInits() == 1 ? summationOf(op, *op.getDpsInitOperand(0)) : std::nullopt;
  if (!sum || !sum->product || op.getBody()->getOps<memref::LoadOp>().empty() ||
      !linalg::allIndexingsAreProjectedPermutation(op))
    return nullptr;
  for (OpOperand *input : op.getDpsInputOperands()) {
    AffineMap map = op.getMatchingIndexingMap(input);
    if (map.getNumResults() == 1 && getElementTypeOrSelf(input->get()).isSignlessIntOrIndex() &&
        linalg::isParallelIterator(op.getIteratorTypesArray()[map.getDimPosition(0)]))
      return input;
  }
  return nullptr;
}

/// A loop from `start`, which `step` moves on while `goesOn`. Returns where it ends.
static Value repeat(ImplicitLocOpBuilder &b, Value start, function_ref<Value(Value)> goesOn,
                    function_ref<Value(Value)> step) {
  auto loop = scf::WhileOp::create(b, start.getType(), start, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, goesOn(loop.getBeforeArguments()[0]), loop.getBeforeArguments());
  b.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(b, step(loop.getAfterArguments()[0]));
  return loop.getResult(0);
}

static void splitIntoRuns(linalg::GenericOp op, OpOperand &indices) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  unsigned loop = op.getMatchingIndexingMap(&indices).getDimPosition(0);
  Value count = b.createOrFold<memref::DimOp>(indices.get(), 0), one = indexConstant(b, 1);
  Value last = arith::SubIOp::create(b, count, one);
  auto isRow = [&](Value row) -> Value {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, row, count);
  };
  auto indexOf = [&](Value row) -> Value {
    return memref::LoadOp::create(b, indices.get(),
                                  arith::MinSIOp::create(b, row, last).getResult());
  };
  repeat(b, indexConstant(b, 0), isRow, [&](Value start) {
    Value index = indexOf(start);
    auto isInRun = [&](Value row) -> Value {
      Value same = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, indexOf(row), index);
      return arith::AndIOp::create(b, same, isRow(row));
    };
    Value end = repeat(b, start, isInRun,
                       [&](Value row) -> Value { return arith::AddIOp::create(b, row, one); });

    auto bounds = llvm::map_to_vector(linalg::LinalgOp(op).createLoopRanges(b, b.getLoc()),
                                      [](const Range &range) { return range.size; });
    SmallVector<OpFoldResult> sizes(op.getNumLoops(), b.getIndexAttr(0)), offsets(op.getNumLoops());
    sizes[loop] = arith::SubIOp::create(b, end, start).getResult();
    offsets[loop] = start;
    SmallVector<Value> views =
        linalg::makeTiledShapes(b, b.getLoc(), op, op->getOperands(), {start}, sizes, bounds,
                                /*omitPartialTileCheck=*/true);
    auto run = cast<linalg::GenericOp>(b.clone(*op));
    run->setOperands(views);
    linalg::offsetIndices(b, run, offsets);
    run.getBody()->getArgument(indices.getOperandNumber()).replaceAllUsesWith(index);
    return end;
  });
  op.erase();
}

void splitGroupedProducts(func::FuncOp function) {
  for (linalg::GenericOp op : collect<linalg::GenericOp>(function))
    if (OpOperand *indices = indexPerRowIn(op))
      splitIntoRuns(op, *indices);
}

} // namespace lh::payload::reference
