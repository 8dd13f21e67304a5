// A cache tile is far larger than the registers. So each step of its K loop walks it in register
// tiles, whose sums wait in memory between steps; the last step runs the epilogue on them.

#include "targets/cpu/Steps.h"

namespace lh::cpu {
namespace {

/// The products of a task have the same a and the same form. They take turns in the registers.
class Retiler {
public:
  Retiler(scf::ForallOp task, ArrayRef<int64_t> tile, bool alongK)
      : task(task), products(collect<vector::ContractionOp>(task)), tile(tile), alongK(alongK),
        b(task.getLoc(), task) {}

  LogicalResult run() {
    SmallVector<vector::TransferWriteOp> stores = collect<vector::TransferWriteOp>(task);
    if (stores.size() == 1)
      whole = (store = stores.front()).getVectorType().getShape();
    auto readsMemory = [](vector::ContractionOp each) {
      return readOf(each.getLhs()) && readOf(each.getRhs());
    };
    if (task.getNumResults() > 0 || task.getRank() < 2 || !llvm::all_of(products, readsMemory) ||
        whole.size() != 2 || whole[0] % tile[0] != 0 || whole[1] % tile[1] != 0)
      return task.emitError("expected a bufferized scf.forall with one store, whose tile is a "
                            "whole number of register tiles");
    b.setInsertionPoint(store);
    out = bufferOf(store);
    if (!products.empty())
      return runProducts();
    // It adds the parts of a split K.
    enterRegisterTiles();
    return finish({});
  }

private:
  void enterRegisterTiles() {
    for (auto [side, role] : {std::pair{0, "rows"}, {1, "columns"}}) {
      Int start = origin(side);
      at[side] = enterLoop(b, role, start, (start + whole[side]).min(sizeOf(b, out, side - 2)),
                           tile[side], whole[side])
                     .getInductionVar();
    }
  }

  /// Where K is split, the output has the task's part as a further dimension in front.
  std::optional<int64_t> lengthOfPart() {
    auto rankOf = [](Value buffer) { return cast<MemRefType>(buffer.getType()).getRank(); };
    auto steps = dyn_cast<scf::ForOp>(product->getParentOp());
    return steps && rankOf(out) > rankOf(bufferOf(readOf(product.getLhs())))
               ? getConstantIntValue(steps.getUpperBound())
               : std::nullopt;
  }

  LogicalResult runProducts() {
    product = products.front();
    element = getElementTypeOrSelf(product.getType());
    if (alongK && (isTransposed(product, 0) || !isTransposed(product, 1) || element.isInteger()))
      return product.emitError("'along-k' takes floats, of which a and b both lie along K");
    depth = product.getLhsType().getDimSize(!isTransposed(product, 0));
    Int k = sizeOf(b, bufferOf(readOf(product.getLhs())), isTransposed(product, 0) ? -2 : -1);
    Int start = indexOf(b, 0);
    int64_t longest = extentOf(k.value).most;
    if (std::optional<int64_t> length = lengthOfPart()) {
      longest = *length;
      start = Int{&b, task.getInductionVar(0)} * longest;
      k = (start + longest).min(k);
    }
    Int first = start;
    bool severalSteps = longest > depth;
    if (severalSteps) {
      for (vector::ContractionOp each : products)
        if (each != product || getElementTypeOrSelf(out) != element)
          ownSums[each] = memref::AllocOp::create(b, MemRefType::get(whole, element));
      auto loop = scf::ForOp::create(b, first, k, indexConstant(b, depth));
      b.setInsertionPointToStart(loop.getBody());
      first.value = loop.getInductionVar();
    }
    Int end = (first + depth).min(k);
    enterRegisterTiles();

    SmallVector<Value> sums;
    for (vector::ContractionOp each : products) {
      sums.push_back(alongK ? multiplyRows(each, first) : multiply(each, first, end));
      if (severalSteps)
        sums.back() = addEarlierSums(each, sums.back(), start.below(first));
    }
    if (severalSteps) {
      auto branch = scf::IfOp::create(b, end.below(k), /*withElseRegion=*/true);
      b.setInsertionPoint(branch.thenYield());
      for (size_t i = 0; i < products.size(); ++i)
        accessSums(products[i],
                   [&](const Position &place) { return writeTile(b, sums[i], place); });
      b.setInsertionPoint(branch.elseYield());
    }
    return finish(sums);
  }

  /// Runs the epilogue.
  LogicalResult finish(ArrayRef<Value> allSums) {
    for (size_t i = 0; i < products.size(); ++i) {
      Value sums = allSums[i], start = products[i].getAcc(), result = products[i].getResult();
      if (auto steps = dyn_cast<scf::ForOp>(products[i]->getParentOp())) {
        result = steps.getTiedLoopResult(cast<BlockArgument>(start));
        start = steps.getTiedLoopInit(cast<BlockArgument>(start))->get();
      }
      // Canonicalization moves a bias to the start of a product that has no K loop.
      if (!matchPattern(start, m_AnyZeroFloat()) && !matchPattern(start, m_Zero())) {
        if (!shrink(start))
          return failure();
        sums = add(sums, shrink(start));
      }
      small.map(result, sums);
    }
    Value result = shrink(store.getVector());
    if (!result)
      return failure();
    writeTile(b, result, positionIn(out, at));
    store.erase();
    return success();
  }

  /// The tiles of a group of rows start where the group does.
  Int origin(int side) {
    if (FirstRows::behind(out))
      return {&b, store.getIndices()[side]};
    return {&b, task.getInductionVar(task.getRank() - 2 + side)};
  }

  Value bufferOf(VectorTransferOpInterface transfer) {
    return resolveSlices(b, transfer.getBase(), transfer.getIndices()).whole;
  }

  /// With the task's place in the batch in front, as far as the buffer has one.
  Position positionIn(Value buffer, ArrayRef<Value> last) {
    SmallVector<Value> indices = task.getInductionVars();
    indices.truncate(indices.size() - 2);
    llvm::append_range(indices, last);
    return {buffer, llvm::to_vector(
                        ArrayRef(indices).take_back(cast<MemRefType>(buffer.getType()).getRank()))};
  }

  /// The register tile's part of an operand, for so many k.
  Value readOperand(vector::ContractionOp of, unsigned side, Value k, int64_t count) {
    SmallVector<Value> indices = {at[side], k};
    SmallVector<int64_t> shape = {tile[side], count};
    bool depthFirst = isTransposed(of, side) == (side == 0);
    if (depthFirst) {
      std::swap(indices[0], indices[1]);
      std::swap(shape[0], shape[1]);
    }
    vector::TransferReadOp old = readOf(of->getOperand(side));
    // The matrix of a group is no place in a batch.
    if (FirstRows::behind(out) && side == 1)
      indices.insert(indices.begin(), old.getIndices().front());
    Value read = readTile(b, positionIn(bufferOf(old), indices), shape);
    if (count == 1)
      read.getDefiningOp<vector::TransferReadOp>().setInBoundsAttr(
          b.getBoolArrayAttr({depthFirst, !depthFirst}));
    return widen(b, read, element);
  }

  Value contract(vector::ContractionOp like, Value k, int64_t count, Value sums) {
    Value left = readOperand(like, 0, k, count), right = readOperand(like, 1, k, count);
    return vector::ContractionOp::create(b, left, right, sums, like.getIndexingMaps(),
                                         like.getIteratorTypes());
  }

  /// An outer product for each k.
  Value multiply(vector::ContractionOp like, Value first, Value end) {
    auto loop =
        enterLoop(b, "depth", first, end, 1, depth, zeroOf(b, VectorType::get(tile, element)));
    scf::YieldOp::create(b, contract(like, loop.getInductionVar(), 1, loop.getRegionIterArg(0)));
    b.setInsertionPointAfter(loop);
    return loop.getResult(0);
  }

  /// The whole step at once. Canonicalization would move an addition into a product that starts
  /// from +0, and so perhaps the product into a branch.
  Value multiplyRows(vector::ContractionOp like, Value first) {
    auto type = VectorType::get(tile, element);
    Attribute zero = b.getFloatAttr(element, -0.0);
    return contract(like, first, depth,
                    arith::ConstantOp::create(b, DenseElementsAttr::get(type, zero)));
  }

  /// They wait in the output itself, if that has their type.
  VectorTransferOpInterface
  accessSums(vector::ContractionOp of,
             function_ref<VectorTransferOpInterface(const Position &)> make) {
    if (!ownSums.contains(of))
      return make(positionIn(out, at));
    VectorTransferOpInterface transfer =
        make({ownSums[of], {Int{&b, at[0]} - origin(0), Int{&b, at[1]} - origin(1)}});
    markInBounds(transfer);
    return transfer;
  }

  Value add(Value x, Value y) {
    return element.isInteger() ? arith::AddIOp::create(b, x, y).getResult()
                               : arith::AddFOp::create(b, x, y).getResult();
  }

  Value addEarlierSums(vector::ContractionOp of, Value sums, Value thereAreSome) {
    auto branch = scf::IfOp::create(b, sums.getType(), thereAreSome, /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.thenBlock());
    Value earlier = accessSums(of, [&](const Position &place) {
                      return readTile(b, place, tile).getDefiningOp<vector::TransferReadOp>();
                    })->getResult(0);
    scf::YieldOp::create(b, add(sums, earlier));
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, sums);
    b.setInsertionPointAfter(branch);
    return branch.getResult(0);
  }

  /// Where the register tile's part of an epilogue's input lies. A broadcast one has only index 0
  /// along a size of 1.
  Position placeOf(vector::TransferReadOp read) {
    Position from = positionIn(bufferOf(read), at);
    if (read.getVectorType().getShape() == whole)
      return from;
    for (auto [index, size] :
         llvm::zip(from.indices, cast<MemRefType>(from.whole.getType()).getShape()))
      if (size == 1)
        index = indexConstant(b, 0);
    return from;
  }

  /// In place of the loop of lh-split-k over the partial sums.
  Value addParts(scf::ForOp parts) {
    Value partials = (*parts.getOps<vector::TransferReadOp>().begin()).getBase();
    element = getElementTypeOrSelf(partials);
    auto loop = scf::ForOp::create(b, parts.getLowerBound(), parts.getUpperBound(), parts.getStep(),
                                   zeroOf(b, VectorType::get(tile, element)));
    b.setInsertionPointToStart(loop.getBody());
    Position from{partials, positionIn(out, at).indices};
    from.indices.insert(from.indices.begin(), loop.getInductionVar());
    scf::YieldOp::create(b, add(loop.getRegionIterArg(0), readTile(b, from, tile)));
    b.setInsertionPointAfter(loop);
    return loop.getResult(0);
  }

  /// The register tile's part of a value of the epilogue; null after an error.
  Value shrink(Value value) {
    auto wide = dyn_cast<VectorType>(value.getType());
    if (!wide || small.contains(value))
      return small.lookupOrDefault(value);
    // A side of 1 is broadcast.
    SmallVector<int64_t> shape(tile.take_back(wide.getRank()));
    for (auto [side, given] : llvm::zip(shape, wide.getShape()))
      side = given == 1 ? 1 : side;
    VectorType type = VectorType::get(shape, wide.getElementType());
    Operation *op = value.getDefiningOp();
    if (SplatElementsAttr splat; matchPattern(value, m_Constant(&splat))) {
      small.map(value, arith::ConstantOp::create(b, splat.resizeSplat(type)));
    } else if (auto read = dyn_cast<vector::TransferReadOp>(op)) {
      small.map(value, readTile(b, placeOf(read), shape));
    } else if (auto parts = dyn_cast<scf::ForOp>(op); parts && products.empty()) {
      small.map(value, addParts(parts));
    } else if (isa<vector::BroadcastOp>(op) || op->hasTrait<OpTrait::Elementwise>()) {
      if (!llvm::all_of(op->getOperands(),
                        [&](Value operand) { return shrink(operand) != nullptr; }))
        return nullptr;
      b.clone(*op, small)->getResult(0).setType(type);
    } else {
      op->emitError("an epilogue may hold only reads, broadcasts and elementwise ops");
      return nullptr;
    }
    return small.lookup(value);
  }

  scf::ForallOp task;
  SmallVector<vector::ContractionOp> products;
  /// The first of them.
  vector::ContractionOp product;
  /// The register tile, and the task's.
  ArrayRef<int64_t> tile, whole;
  bool alongK;
  ImplicitLocOpBuilder b;
  Type element;
  vector::TransferWriteOp store;
  int64_t depth = 0;
  Value out;
  DenseMap<Operation *, Value> ownSums;
  /// The register tile's row and column.
  std::array<Value, 2> at;
  IRMapping small;
};

} // namespace

LogicalResult tileForRegisters(Operation *op, ArrayRef<int64_t> tile, bool alongK) {
  if (tile.size() != 2 || *llvm::min_element(tile) < 1)
    return op->emitError("'tile' takes two positive sizes");
  auto task =
      isa<scf::ForallOp>(op) ? cast<scf::ForallOp>(op) : op->getParentOfType<scf::ForallOp>();
  if (!task)
    return op->emitError("expected a bufferized scf.forall, or a product in one");
  // Another product of the same task may have come first.
  if (llvm::any_of(collect<scf::ForOp>(task),
                   [](scf::ForOp loop) { return loop->hasAttr(loopAttribute); }))
    return success();
  return Retiler(task, tile, alongK).run();
}

} // namespace lh::cpu
