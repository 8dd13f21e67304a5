// Products on one a become a single wider one, whose b is theirs side by side. A wgmma of twice the
// width reads a from shared memory only once.

#include "passes/Tiles.h"
#include "targets/cuda/Steps.h"

namespace lh::cuda {

static Value stackedOperand(ImplicitLocOpBuilder &b, ArrayRef<vector::ContractionOp> products) {
  vector::ContractionOp first = products.front();
  auto model = first.getRhs().getDefiningOp<vector::TransferReadOp>();
  unsigned along = !liesAlongK(first, 1);
  SmallVector<int64_t> shape(model.getVectorType().getShape()), offsets = {0, 0};
  shape[along] *= std::ssize(products);
  Value stack = zeroOf(b, VectorType::get(shape, model.getVectorType().getElementType()));
  for (vector::ContractionOp product : products) {
    Value matrix = product.getRhs().getDefiningOp<vector::TransferReadOp>().getBase();
    Value part = readTile(b, {matrix, model.getIndices()}, model.getVectorType().getShape());
    stack = vector::InsertStridedSliceOp::create(b, part, stack, offsets, ArrayRef<int64_t>{1, 1});
    offsets[along] += model.getVectorType().getDimSize(along);
  }
  return stack;
}

static LogicalResult stackProducts(scf::ForallOp tiles) {
  SmallVector<vector::ContractionOp> products = collect<vector::ContractionOp>(tiles);
  if (products.size() < 2)
    return success();
  vector::ContractionOp first = products.front();
  for (vector::ContractionOp product : products)
    if (product.getLhs() != first.getLhs() || product->getBlock() != first->getBlock() ||
        product.getIndexingMaps() != first.getIndexingMaps() ||
        !product.getRhs().getDefiningOp<vector::TransferReadOp>())
      return product.emitError("expected products of one a in one K loop, each with a b in memory");

  auto tile = cast<VectorType>(first.getType());
  VectorType wide = VectorType::get({tile.getDimSize(0), tile.getDimSize(1) * std::ssize(products)},
                                    tile.getElementType());
  auto steps = dyn_cast<scf::ForOp>(first->getParentOp());
  ImplicitLocOpBuilder b(first.getLoc(), steps ? steps : first.getOperation());
  Value zeros = zeroOf(b, wide);
  SmallVector<Value> results, starts;
  for (vector::ContractionOp product : products) {
    auto carried = dyn_cast<BlockArgument>(product.getAcc());
    results.push_back(steps ? steps.getTiedLoopResult(carried) : product.getResult());
    starts.push_back(steps ? steps.getTiedLoopInit(carried)->get() : product.getAcc());
  }

  auto multiply = [&](Value sums) -> Value {
    b.setInsertionPoint(first);
    return vector::ContractionOp::create(b, first.getLhs(), stackedOperand(b, products), sums,
                                         first.getIndexingMaps(), first.getIteratorTypes());
  };
  Value sums;
  if (steps) {
    // The old sums die with the next canonicalization.
    IRRewriter rewriter(b);
    for (vector::ContractionOp product : products)
      product.replaceAllUsesWith(product.getAcc());
    Operation *longer = *steps.replaceWithAdditionalYields(
        rewriter, zeros, /*replaceInitOperandUsesInLoop=*/false,
        [&](OpBuilder &, Location, ArrayRef<BlockArgument> carried) {
          return SmallVector<Value>{multiply(carried.front())};
        });
    results = longer->getResults().drop_back();
    sums = longer->getResults().back();
    b.setInsertionPointAfter(longer);
  } else {
    sums = multiply(zeros);
  }
  for (auto [i, result] : llvm::enumerate(results)) {
    Value own = vector::ExtractStridedSliceOp::create(
        b, sums, ArrayRef<int64_t>{0, int64_t(i) * tile.getDimSize(1)}, tile.getShape(),
        ArrayRef<int64_t>{1, 1});
    // Canonicalization moves an addition into a product that has no K loop.
    if (!steps && !matchPattern(starts[i], m_AnyZeroFloat())) {
      b.setInsertionPoint(products[i]);
      own = arith::AddFOp::create(b, own, products[i].getAcc());
    }
    result.replaceAllUsesWith(own);
  }
  for (vector::ContractionOp product : products)
    product.erase();
  return success();
}

namespace {

struct StackProducts : SimplePass<StackProducts, NVVM::NVVMDialect, LLVM::LLVMDialect,
                                  affine::AffineDialect, memref::MemRefDialect, scf::SCFDialect> {
  static constexpr auto name = "lh-cuda-stack-products";
  static constexpr auto summary = "Make one wide product of several on the same a";

  static LogicalResult run(Operation *root) {
    return rewriteEach<scf::ForallOp>(
        root, [](auto tiles) { return hasProduct(tiles) ? stackProducts(tiles) : success(); });
  }
};

} // namespace

std::unique_ptr<Pass> createStackProducts() { return std::make_unique<StackProducts>(); }

} // namespace lh::cuda
