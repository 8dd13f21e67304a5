#include "passes/Passes.h"
#include "passes/Retile.h"

#include <mlir/Dialect/SCF/Utils/Utils.h>

namespace lh {
namespace {

/// Makes two loops over workgroups out of one. The first leaves partial sums in scratch; the
/// second adds them, always in the same order, and runs the epilogue.
class Splitter {
public:
  Splitter(scf::ForOp loop, scf::ForallOp workgroups, vector::TransferWriteOp store, int64_t parts,
           bool pads)
      : loop(loop), workgroups(workgroups), store(store), parts(parts), pads(pads),
        tileType(cast<VectorType>(loop.getResult(0).getType())) {}

  void run() {
    ImplicitLocOpBuilder b(store.getLoc(), store);
    out = resolveSlices(b, store.getBase(), store.getIndices());
    b.setInsertionPoint(workgroups);
    SmallVector<OpFoldResult> shape = {b.getIndexAttr(parts)};
    llvm::append_range(shape, sizesOf(b, out.whole));
    partials = pads ? allocatePadded(workgroups, shape, tileType.getElementType())
                    : memref::AllocOp::create(b, shape, tileType.getElementType());
    addPartialProducts();
    replaceLoopWithSum();
  }

private:
  Position partialAt(Value part, const IRMapping &mapping) const {
    Position position{partials, {part}};
    for (Value index : out.indices)
      position.indices.push_back(mapping.lookupOrDefault(index));
    return position;
  }

  void addPartialProducts() {
    ImplicitLocOpBuilder b(workgroups.getLoc(), workgroups);
    auto prepend = [&](int64_t first, SmallVector<OpFoldResult> rest) {
      rest.insert(rest.begin(), b.getIndexAttr(first));
      return rest;
    };
    auto products = createWorkgroups(b, prepend(parts, workgroups.getMixedUpperBound()),
                                     prepend(1, workgroups.getMixedStep()));
    Value part = products.getInductionVar(0);
    IRMapping mapping;
    mapping.map(workgroups.getInductionVars(), ArrayRef(products.getInductionVars()).drop_front());
    b.setInsertionPoint(products.getTerminator());
    for (Operation &op : workgroups.getBody()->without_terminator())
      if (&op != store)
        b.clone(op, mapping);
    writeTile(b, mapping.lookup(loop.getResult(0)), partialAt(part, mapping));

    // Every part takes as many steps; the last one's surplus lies past the edge, and adds zero.
    auto partial = cast<scf::ForOp>(mapping.lookup(loop.getOperation()));
    b.setInsertionPoint(partial);
    Int length = indexOf(b, partial.getUpperBound())
                     .ceilDiv(parts)
                     .roundUp(*getConstantIntValue(loop.getStep()));
    Value start = arith::MulIOp::create(b, part, length);
    partial.setUpperBound(length);
    partial.getInitArgsMutable().assign(zeroOf(b, tileType));
    b.setInsertionPointToStart(partial.getBody());
    auto shifted = arith::AddIOp::create(b, partial.getInductionVar(), start);
    partial.getInductionVar().replaceAllUsesExcept(shifted, shifted);
  }

  void replaceLoopWithSum() {
    // The store's position is computed after the loop, and is now needed inside it.
    ImplicitLocOpBuilder b(loop.getLoc(), loop);
    IRMapping early;
    for (Operation *op = loop->getNextNode(); op != store; op = op->getNextNode())
      if (op->getNumResults() == 1 && op->getResult(0).getType().isIndex())
        b.clone(*op, early);
    auto sum = scf::ForOp::create(b, indexConstant(b, 0), indexConstant(b, parts),
                                  indexConstant(b, 1), loop.getInitArgs());
    b.setInsertionPointToStart(sum.getBody());
    Value total = sum.getRegionIterArg(0);
    Value tile = readTile(b, partialAt(sum.getInductionVar(), early), tileType.getShape());
    scf::YieldOp::create(b, tileType.getElementType().isInteger()
                                ? arith::AddIOp::create(b, total, tile).getResult()
                                : arith::AddFOp::create(b, total, tile).getResult());
    loop.replaceAllUsesWith(sum);
    loop.erase();
    workgroups->setAttr(kernelSuffixAttribute, b.getStringAttr("_reduce"));
  }

  scf::ForOp loop;
  scf::ForallOp workgroups;
  vector::TransferWriteOp store;
  int64_t parts;
  bool pads;
  VectorType tileType;
  Position out;
  Value partials;
};

struct SplitK : SimplePass<SplitK, affine::AffineDialect, gpu::GPUDialect, memref::MemRefDialect> {
  static constexpr auto name = "lh-split-k";
  static constexpr auto summary = "Share a K loop among workgroups, and add their sums afterwards";
  Option<int64_t> parts{*this, "parts", llvm::cl::desc("The most parts"), llvm::cl::init(2)};
  Option<bool> pads{*this, "pad", llvm::cl::desc("Give the partial sums rows of whole cache lines"),
                    llvm::cl::init(true)};

  ListOption<int64_t> sumTile{*this, "sum-tile",
                              llvm::cl::desc("The tile of the loop that adds the parts, which then "
                                             "loads all at once; by default the product's")};

  LogicalResult split(vector::ContractionOp contraction) {
    auto loop = dyn_cast<scf::ForOp>(contraction->getParentOp());
    if (!loop) // a single step
      return success();
    auto workgroups = dyn_cast<scf::ForallOp>(loop->getParentOp());
    std::optional<int64_t> end = getConstantIntValue(loop.getUpperBound());
    std::optional<int64_t> step = getConstantIntValue(loop.getStep());
    if (!workgroups || workgroups.getNumResults() > 0 || loop.getNumResults() != 1 || !step ||
        !isZeroInteger(loop.getLowerBound()) ||
        !llvm::hasSingleElement(workgroups.getOps<vector::TransferWriteOp>()))
      return loop.emitError("expected a K loop of constant step, in a bufferized scf.forall with "
                            "one store");
    int64_t needed = end ? ceilDiv(*end, roundUp(ceilDiv(*end, parts), *step)) : parts.getValue();
    if (needed == 1)
      return success();
    Splitter(loop, workgroups, *workgroups.getOps<vector::TransferWriteOp>().begin(), needed, pads)
        .run();
    if (sumTile.empty())
      return success();
    retile(workgroups, *sumTile);
    return loopUnrollFull(*workgroups.getOps<scf::ForOp>().begin());
  }

  LogicalResult run(Operation *root) {
    if (parts < 1)
      return root->emitError("'parts' must be at least 1");
    if (!sumTile.empty() && (sumTile.size() != 2 || *llvm::min_element(sumTile) < 2))
      return root->emitError("'sum-tile' takes two sizes of at least 2");
    return rewriteEach<vector::ContractionOp>(root, [&](auto op) { return split(op); });
  }
};

} // namespace

std::unique_ptr<Pass> createSplitK() { return std::make_unique<SplitK>(); }

} // namespace lh
