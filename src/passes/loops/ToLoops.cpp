#include "passes/Combiners.h"
#include "passes/Int.h"
#include "passes/loops/ShiftedSum.h"
#include "passes/loops/Steps.h"

#include <mlir/Dialect/Affine/Utils.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::loops {
namespace {

using linalg::GenericOp;

MemRefType memrefLike(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  return MemRefType::get(type.getShape(), type.getElementType());
}

/// Whether an index comes from the elements of a tensor, so that it may be anything.
bool dependsOnData(Value index, DenseSet<Value> &seen) {
  Operation *op = index.getDefiningOp();
  if (!seen.insert(index).second)
    return false;
  if (!op) {
    Operation *owner = index.getParentBlock()->getParentOp();
    auto loop = dyn_cast<scf::ForOp>(owner);
    if (loop && index == loop.getInductionVar())
      return dependsOnData(loop.getLowerBound(), seen) || dependsOnData(loop.getUpperBound(), seen);
    return !isa<scf::ParallelOp, func::FuncOp>(owner);
  }
  if (isa<memref::DimOp, tensor::DimOp>(op))
    return false;
  return isa<memref::LoadOp, tensor::ExtractOp>(op) || op->getNumRegions() > 0 ||
         llvm::any_of(op->getOperands(),
                      [&](Value operand) { return dependsOnData(operand, seen); });
}

/// The position of an extreme is carried in 32 bits where it fits, so that a vector of positions is
/// no wider than one of floats.
void narrowPositions(scf::ForOp pass) {
  if (getConstantIntValue(pass.getUpperBound()).value_or(INT64_MAX) > INT32_MAX)
    return;
  for (auto [carried, next, start, result] :
       llvm::zip(pass.getRegionIterArgs(), pass.getYieldedValues(), pass.getInitArgsMutable(),
                 pass.getResults())) {
    auto choice = next.getDefiningOp<arith::SelectOp>();
    std::optional<int64_t> first = getConstantIntValue(start.get());
    if (!choice || !carried.getType().isInteger(64) || !first || !llvm::isInt<32>(*first))
      continue;
    ImplicitLocOpBuilder b(pass.getLoc(), pass);
    Type wide = carried.getType(), narrow = b.getI32Type();
    start.set(intConstant(b, *first));
    b.setInsertionPoint(choice);
    choice.getTrueValueMutable().set(arith::IndexCastOp::create(b, narrow, pass.getInductionVar()));
    for (Value value : std::array<Value, 3>{carried, next, result})
      value.setType(narrow);
    b.setInsertionPointAfter(pass);
    auto widened = arith::ExtSIOp::create(b, wide, result);
    result.replaceAllUsesExcept(widened, widened);
  }
}

class NestBuilder {
public:
  NestBuilder(func::FuncOp function, int64_t keepBytes)
      : function(function), keepBytes(keepBytes), ops(function.getOps<GenericOp>()),
        b(ImplicitLocOpBuilder::atBlockTerminator(function.getLoc(), &function.front())) {}

  FailureOr<Nest> run() {
    if (failed(readLoops()))
      return failure();
    Operation *exit = function.front().getTerminator();
    for (BlockArgument argument : llvm::to_vector(function.getArguments()))
      if (isa<RankedTensorType>(argument.getType()))
        addBuffer(argument,
                  function.front().addArgument(memrefLike(argument.getType()), b.getLoc()),
                  /*sizes=*/std::nullopt);
    SmallVector<Value> results;
    for (Value result : exit->getOperands()) {
      SmallVector<OpFoldResult> sizes = shapeOf(result);
      results.push_back(memref::AllocOp::create(b, sizes, getElementTypeOrSelf(result)));
      addBuffer(result, results.back(), sizes);
    }
    buildNest();
    lowerLeftovers();
    exit->setOperands(results);
    replaceArguments();
    simplifySoftmaxes(nest.columns);
    llvm::for_each(nest.columns, narrowPositions);
    return nest;
  }

private:
  /// The scalar that each tensor has at the present point of the loops.
  using Elements = DenseMap<Value, Value>;

  struct Buffer {
    Value flat;
    SmallVector<OpFoldResult> sizes;
  };

  LogicalResult readLoops() {
    for (Operation &op : function.front().without_terminator())
      if (!isa<GenericOp, linalg::FillOp, tensor::EmptyOp, tensor::DimOp, arith::ConstantOp>(op))
        return op.emitError("expected only generics, and the fills that they start from");
    if (ops.empty() ||
        !llvm::all_of(function.front().getTerminator()->getOperands(),
                      [](Value result) { return result.getDefiningOp<GenericOp>(); }))
      return function.emitError("expected a function that returns the results of generics");

    GenericOp widest = *llvm::max_element(ops, [](GenericOp x, GenericOp y) {
      return std::pair(x.getNumLoops(), x.getNumReductionLoops()) <
             std::pair(y.getNumLoops(), y.getNumReductionLoops());
    });
    rowLoops = widest.getNumParallelLoops();
    for (unsigned loop = 0; loop < widest.getNumLoops(); ++loop) {
      Value tensor;
      unsigned dimension = 0;
      if (failed(cast<linalg::LinalgOp>(*widest).mapIterationSpaceDimToOperandDim(loop, tensor,
                                                                                  dimension)))
        return widest.emitError("expected each loop to index some operand by itself");
      trips.push_back(sizeOf(tensor, dimension));
    }
    for (GenericOp op : ops) {
      SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
      if (op.getNumReductionLoops() > 0
              ? iterators != widest.getIteratorTypesArray()
              : iterators.size() != rowLoops && iterators.size() != trips.size())
        return op.emitError("expected generics with the same loops, the reduced ones last");
      for (OpOperand &operand : op->getOpOperands())
        if (auto source = operand.get().getDefiningOp<GenericOp>();
            source &&
            !readsSamePoint(op.getMatchingIndexingMap(&operand),
                            source.getIndexingMapMatchingResult(cast<OpResult>(operand.get()))))
          return op.emitError(
              "expected this to read another generic's result where that writes it");
    }
    return success();
  }

  /// From the arguments alone, so that no generic is needed for it.
  Value sizeOf(Value tensor, unsigned dimension) {
    while (auto op = tensor.getDefiningOp<DestinationStyleOpInterface>())
      tensor = op.getTiedOpOperand(cast<OpResult>(tensor))->get();
    if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
      return indexOf(b, empty.getMixedSizes()[dimension]);
    return b.createOrFold<tensor::DimOp>(tensor, dimension);
  }

  static bool readsSamePoint(AffineMap read, AffineMap written) {
    return read.getResults() == written.getResults();
  }

  SmallVector<OpFoldResult> shapeOf(Value result) {
    AffineMap map =
        result.getDefiningOp<GenericOp>().getIndexingMapMatchingResult(cast<OpResult>(result));
    SmallVector<OpFoldResult> sizes;
    for (unsigned i = 0; i < map.getNumResults(); ++i)
      sizes.push_back(getAsOpFoldResult(trips[map.getDimPosition(i)]));
    return sizes;
  }

  void addBuffer(Value tensor, Value memory, std::optional<SmallVector<OpFoldResult>> sizes) {
    int64_t rank = cast<MemRefType>(memory.getType()).getRank();
    Value flat = memory;
    if (rank == 0)
      flat = memref::ExpandShapeOp::create(b, ArrayRef<int64_t>{1}, memory,
                                           ArrayRef<ReassociationIndices>());
    else if (rank > 1)
      flat = memref::CollapseShapeOp::create(
          b, memory, ReassociationIndices(llvm::to_vector(llvm::seq(rank))));
    buffers[tensor] = {flat, sizes ? *sizes : memref::getMixedSizes(b, b.getLoc(), memory)};
  }

  Value offsetOf(const Buffer &buffer, ValueRange indices) {
    Int offset = indexOf(b, 0);
    for (auto [index, size] : llvm::zip(indices, buffer.sizes))
      offset = offset * indexOf(b, size).value + index;
    return offset;
  }

  Value offsetOf(Value tensor, AffineMap map) {
    return offsetOf(buffers[tensor],
                    *affine::expandAffineMap(b, b.getLoc(), map,
                                             ArrayRef(position).take_front(map.getNumDims())));
  }

  Value offsetInRow(Value tensor) {
    return offsetOf(kept[tensor], ArrayRef(position).drop_front(rowLoops));
  }

  void keepIfCostly(GenericOp op) {
    SmallVector<OpFoldResult> sizes = getAsOpFoldResult(ArrayRef(trips).drop_front(rowLoops));
    std::optional<SmallVector<int64_t>> numbers = getConstantIntValues(sizes);
    Value tensor = op.getResult(0);
    Type element = getElementTypeOrSelf(tensor);
    bool isCostly = llvm::any_of(*op.getBody(), [](Operation &scalar) {
      // A rounding to bf16 takes five instructions.
      return (isa<math::MathDialect>(scalar.getDialect()) && !isa<math::AbsFOp>(scalar)) ||
             (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp>(scalar) &&
              scalar.getResult(0).getType().isBF16());
    });
    if (!isCostly || !numbers || op.getNumResults() > 1 || tensor.hasOneUse() ||
        !isa<FloatType>(element))
      return;
    int64_t count = llvm::product_of(*numbers), bytes = count * element.getIntOrFloatBitWidth() / 8;
    if (count == 0 || bytes > keepBytes)
      return;
    keepBytes -= bytes;
    kept[tensor] = {memref::AllocaOp::create(b, MemRefType::get(count, element)), sizes};
  }

  Value elementOf(GenericOp op, OpOperand &operand, Elements &known) {
    Value tensor = operand.get();
    if (auto source = tensor.getDefiningOp<GenericOp>()) {
      if (!known.contains(tensor) && filled.contains(tensor))
        known[tensor] = memref::LoadOp::create(b, kept[tensor].flat, offsetInRow(tensor));
      if (!known.contains(tensor))
        compute(source, known);
      return known[tensor];
    }
    if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
      return fill.value();
    if (!buffers.contains(tensor)) // a tensor.empty
      return zeroOf(b, getElementTypeOrSelf(tensor));
    return memref::LoadOp::create(b, buffers[tensor].flat,
                                  offsetOf(tensor, op.getMatchingIndexingMap(&operand)));
  }

  /// `carried` takes the place of the inits, in a reduction.
  SmallVector<Value> runBody(GenericOp op, Elements &known, ValueRange carried = {}) {
    IRMapping mapping;
    mapping.map(op.getRegionOutputArgs(), carried);
    for (OpOperand &operand : op->getOpOperands())
      if (Value element = op.getMatchingBlockArgument(&operand);
          !element.use_empty() && !mapping.contains(element))
        mapping.map(element, elementOf(op, operand, known));
    for (Operation &scalar : op.getBody()->without_terminator()) {
      if (auto index = dyn_cast<linalg::IndexOp>(scalar))
        mapping.map(index.getResult(), position[index.getDim()]);
      else
        b.clone(scalar, mapping);
    }
    return llvm::map_to_vector(op.getBody()->getTerminator()->getOperands(),
                               [&](Value value) { return mapping.lookupOrDefault(value); });
  }

  void compute(GenericOp op, Elements &known) {
    SmallVector<Value> elements = runBody(op, known);
    for (auto [result, element] : llvm::zip(op.getResults(), elements))
      known[result] = element;
    if (Value tensor = op.getResult(0); kept.contains(tensor) && filled.insert(tensor).second)
      memref::StoreOp::create(b, known[tensor], kept[tensor].flat, offsetInRow(tensor));
  }

  void store(GenericOp op, Elements &known) {
    for (OpResult result : op->getResults()) {
      if (!buffers.contains(result))
        continue;
      if (!known.contains(result))
        compute(op, known);
      memref::StoreOp::create(b, known[result], buffers[result].flat,
                              offsetOf(result, op.getIndexingMapMatchingResult(result)));
    }
  }

  /// One pass along the row: it makes the stores that wait, and the reduction if there is one.
  scf::LoopNest buildPass(GenericOp reduction, ValueRange start) {
    ArrayRef<Value> ends = ArrayRef(trips).drop_front(rowLoops);
    SmallVector<Value> zeros(ends.size(), indexConstant(b, 0)),
        ones(ends.size(), indexConstant(b, 1));
    OpBuilder outer(b);
    return scf::buildLoopNest(
        outer, b.getLoc(), zeros, ends, ones, start,
        [&](OpBuilder &body, Location, ValueRange indices, ValueRange carried) {
          OpBuilder::InsertionGuard guard(b);
          b.restoreInsertionPoint(body.saveInsertionPoint());
          position.resize(rowLoops);
          llvm::append_range(position, indices);
          Elements known = ofRow;
          SmallVector<Value> next;
          if (reduction)
            next = runBody(reduction, known, carried);
          for (GenericOp op : std::exchange(waitingStores, {}))
            store(op, known);
          return scf::ValueVector(next.begin(), next.end());
        });
  }

  void reduce(GenericOp op) {
    SmallVector<Value> start;
    for (OpOperand &init : op.getDpsInitsMutable())
      start.push_back(elementOf(op, init, ofRow));
    scf::LoopNest pass = buildPass(op, start);
    SmallVector<Value> results(pass.results.begin(), pass.results.end());

    if (std::optional<Combiners> combiners =
            Combiners::of(*op.getBody(), op.getRegionOutputArgs())) {
      nest.columns.push_back(pass.loops.back());
      if (Value again = combiners->needsOrder(b, results)) {
        auto branch =
            scf::IfOp::create(b, ValueRange(results).getTypes(), again, /*withElseRegion=*/true);
        b.setInsertionPointToStart(branch.thenBlock());
        scf::YieldOp::create(b, buildPass(op, start).results);
        b.setInsertionPointToStart(branch.elseBlock());
        scf::YieldOp::create(b, results);
        b.setInsertionPointAfter(branch);
        results = branch.getResults();
      }
    }
    for (auto [result, element] : llvm::zip(op.getResults(), results))
      ofRow[result] = element;
  }

  void buildNest() {
    // A kernel with a single row has a loop all the same.
    SmallVector<Value> ends(ArrayRef(trips).take_front(rowLoops));
    if (ends.empty())
      ends.push_back(indexConstant(b, 1));
    SmallVector<Value> zeros(ends.size(), indexConstant(b, 0)),
        ones(ends.size(), indexConstant(b, 1));
    nest.rows = scf::ParallelOp::create(b, zeros, ends, ones);
    b.setInsertionPointToStart(nest.rows.getBody());
    position = nest.rows.getInductionVars();

    for (GenericOp op : ops) {
      if (op.getNumReductionLoops() > 0) {
        reduce(op);
      } else if (op.getNumLoops() == rowLoops) {
        compute(op, ofRow);
      } else {
        if (llvm::any_of(op.getResults(), [&](Value result) { return buffers.contains(result); }))
          waitingStores.push_back(op);
        keepIfCostly(op);
        continue;
      }
      store(op, ofRow);
    }
    if (!waitingStores.empty())
      nest.columns.push_back(buildPass(nullptr, {}).loops.back());
  }

  /// What the bodies have brought along.
  void lowerLeftovers() {
    for (affine::AffineApplyOp apply : collect<affine::AffineApplyOp>(nest.rows)) {
      b.setInsertionPoint(apply);
      apply.replaceAllUsesWith(
          affine::expandAffineMap(b, b.getLoc(), apply.getMap(), apply.getMapOperands())->front());
      apply.erase();
    }
    for (tensor::ExtractOp extract : collect<tensor::ExtractOp>(nest.rows)) {
      b.setInsertionPoint(extract);
      const Buffer &buffer = buffers[extract.getTensor()];
      SmallVector<Value> indices(extract.getIndices());
      // Whatever the data, a kernel stays inside its buffers.
      for (auto [index, size] : llvm::zip(indices, buffer.sizes))
        if (DenseSet<Value> seen; dependsOnData(index, seen))
          index = (indexOf(b, size) - 1).min(index);
      extract.replaceAllUsesWith(
          memref::LoadOp::create(b, buffer.flat, offsetOf(buffer, indices)).getResult());
      extract.erase();
    }
  }

  /// The memrefs were added behind the arguments, and now take the tensors' places.
  void replaceArguments() {
    Block &block = function.front();
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
      if (isOpTriviallyDead(&op))
        op.erase();
    unsigned count = function.getFunctionType().getNumInputs();
    for (BlockArgument argument :
         SmallVector<BlockArgument>(block.getArguments().take_front(count))) {
      if (!isa<RankedTensorType>(argument.getType()))
        continue;
      argument.setType(block.getArgument(count).getType());
      block.getArgument(count).replaceAllUsesWith(argument);
      block.eraseArgument(count);
    }
    for (tensor::DimOp size : collect<tensor::DimOp>(function)) {
      b.setInsertionPoint(size);
      size.replaceAllUsesWith(
          memref::DimOp::create(b, size->getOperand(0), size.getIndex()).getResult());
      size.erase();
    }
    function.setType(
        b.getFunctionType(block.getArgumentTypes(), block.getTerminator()->getOperandTypes()));
  }

  func::FuncOp function;
  int64_t keepBytes;
  SmallVector<GenericOp> ops;
  ImplicitLocOpBuilder b;
  Nest nest;
  size_t rowLoops = 0;
  SmallVector<Value> trips, position;
  DenseMap<Value, Buffer> buffers;
  Elements ofRow;
  /// The rows that are kept, and those of them that a pass has filled.
  DenseMap<Value, Buffer> kept;
  DenseSet<Value> filled;
  SmallVector<GenericOp> waitingStores;
};

} // namespace

FailureOr<Nest> linalgToLoops(func::FuncOp function, int64_t keepBytes) {
  return NestBuilder(function, keepBytes).run();
}

} // namespace lh::loops
