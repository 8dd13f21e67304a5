// Upstream fuses; this file says where that pays.
#include "payload/rewrite/Product.h"
#include "payload/rewrite/Rewrites.h"

#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::payload {
namespace {

/// Whether it only transposes, broadcasts or widens.
bool isCopy(GenericOp op) {
  return op.getNumDpsInputs() == 1 && llvm::all_of(op.getBody()->without_terminator(),
                                                   llvm::IsaPred<arith::ExtFOp, arith::ExtSIOp>);
}

/// Whether computing an element again is about as quick as loading it.
bool isCheap(GenericOp op) {
  constexpr size_t fewOps = 8;
  SmallVector<Operation *> ops = collect<Operation *>(op);
  return ops.size() <= fewOps + 2 && llvm::none_of(ops, [](Operation *scalar) {
           return (isa<math::MathDialect>(scalar->getDialect()) && !isa<math::AbsFOp>(scalar)) ||
                  isa<arith::DivFOp, arith::RemFOp, tensor::ExtractOp>(scalar);
         });
}

bool readsReduction(GenericOp op) {
  return llvm::any_of(op.getInputs(), [](Value input) {
    auto source = withoutViews(input).getDefiningOp<GenericOp>();
    return source && !isElementwise(source);
  });
}

/// A product takes its operands as they are stored, and widens them itself.
bool paysInProduct(OpOperand &use, GenericOp producer) {
  return Product::match(cast<GenericOp>(use.getOwner())) && isCopy(producer);
}

/// Padding is applied as the windows of a pooling are read, rather than stored.
bool padsFewWindows(OpOperand &use, GenericOp producer) {
  constexpr int64_t mostReads = 16;
  auto consumer = cast<GenericOp>(use.getOwner());
  if (producer.getNumDpsInputs() > 0 || consumer.hasDynamicShape() ||
      consumer.getMatchingIndexingMap(&use).isProjectedPermutation() ||
      collect<scf::IfOp>(producer).size() != 1)
    return false;
  return llvm::product_of(consumer.getStaticLoopRanges()) <=
         mostReads * cast<ShapedType>(use.get().getType()).getNumElements();
}

bool isTooLarge(GenericOp producer, GenericOp consumer) {
  constexpr size_t mostOps = 256, mostOperands = 32;
  return collect<Operation *>(producer).size() + collect<Operation *>(consumer).size() > mostOps ||
         producer->getNumOperands() + consumer->getNumOperands() > mostOperands;
}

bool paysElsewhere(OpOperand &use, GenericOp producer) {
  auto consumer = cast<GenericOp>(use.getOwner());
  if (Product::match(consumer) || isTooLarge(producer, consumer))
    return false;
  bool readOnce = consumer.getMatchingIndexingMap(&use).isPermutation();
  bool onlyReader = readersOf(use.get()).size() == 1;
  if (isCopy(producer) || (onlyReader && (readOnce || padsFewWindows(use, producer))))
    return true;
  // What follows a reduction is computed once, in that reduction's kernel.
  return isCheap(producer) && !readsReduction(producer) &&
         (producer.getNumDpsInputs() == 0 || (onlyReader && isElementwise(consumer)));
}

struct FuseProducer : OpRewritePattern<GenericOp> {
  using Pays = function_ref<bool(OpOperand &, GenericOp)>;

  FuseProducer(MLIRContext *context, Pays pays) : OpRewritePattern(context), pays(pays) {}

  LogicalResult matchAndRewrite(GenericOp consumer, PatternRewriter &rewriter) const override {
    for (OpOperand *use : consumer.getDpsInputOperands()) {
      auto producer = use->get().getDefiningOp<GenericOp>();
      if (!producer || producer.getNumResults() != 1 || !isElementwise(producer) ||
          !linalg::areElementwiseOpsFusable(use) || !pays(*use, producer))
        continue;
      // With a producer of its own, the fused op does not also make the other readers' tensor.
      Operation *own = rewriter.clone(*producer);
      rewriter.modifyOpInPlace(consumer, [&] { use->set(own->getResult(0)); });
      SmallVector<Location> places = {consumer.getLoc(), producer.getLoc()};
      FailureOr<linalg::ElementwiseOpFusionResult> fused =
          linalg::fuseElementwiseOps(rewriter, use);
      if (failed(fused)) {
        rewriter.replaceOp(own, producer);
        continue;
      }
      fused->fusedOp->setLoc(rewriter.getFusedLoc(places));
      rewriter.replaceOp(consumer,
                         fused->fusedOp->getResults().take_back(consumer.getNumResults()));
      rewriter.eraseOp(own);
      return success();
    }
    return failure();
  }

  Pays pays;
};

/// Whether a reshape keeps two generics apart, so that it is worth moving out of the way.
bool liesBetweenGenerics(OpOperand *use) {
  Operation *reshape = isView(use->getOwner()) ? use->getOwner() : use->get().getDefiningOp();
  auto isUnit = [](int64_t size) { return size == 1; };
  auto rankOf = [&](Value tensor) {
    ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
    return shape.size() - llvm::count_if(shape, isUnit);
  };
  return rankOf(reshape->getOperand(0)) != rankOf(reshape->getResult(0)) &&
         reshape->getOperand(0).getDefiningOp<GenericOp>() &&
         llvm::any_of(reshape->getUsers(), llvm::IsaPred<GenericOp>);
}

void fuseWhere(func::FuncOp function, FuseProducer::Pays pays) {
  RewritePatternSet patterns(function.getContext());
  patterns.add<FuseProducer>(function.getContext(), pays);
  linalg::populateFoldReshapeOpsByExpansionPatterns(patterns, liesBetweenGenerics);
  linalg::populateEraseUnnecessaryInputsPatterns(patterns);
  simplify(function, std::move(patterns));
}

} // namespace

void moveReshapes(func::FuncOp function) {
  fuseWhere(function, [](OpOperand &, GenericOp) { return false; });
}

void recomputeIn(func::FuncOp function, bool (*isWanted)(GenericOp)) {
  fuseWhere(function, [=](OpOperand &use, GenericOp producer) {
    auto consumer = cast<GenericOp>(use.getOwner());
    return isWanted(consumer) && consumer.getMatchingIndexingMap(&use).isPermutation() &&
           !producer.hasIndexSemantics() && !isTooLarge(producer, consumer) &&
           llvm::any_of(producer.getDpsInputOperands(), [&](OpOperand *input) {
             return producer.getMatchingIndexingMap(input).isPermutation();
           });
  });
}

// Products go first: the op before one would else take the widening, and store wide elements.
void fuseIntoProducts(func::FuncOp function) { fuseWhere(function, paysInProduct); }

void fuse(func::FuncOp function) {
  for (GenericOp op : llvm::to_vector(function.getOps<GenericOp>()))
    if (std::optional<Product> product = Product::match(op))
      product->arrange();
  // A second round finds what has a single reader only since CSE.
  for (int round = 0; round < 2; ++round)
    fuseWhere(function, paysElsewhere);
}

} // namespace lh::payload
