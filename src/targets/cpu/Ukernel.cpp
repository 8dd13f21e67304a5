// A micro-kernel takes the place of a full register tile's K loop. Tiles at the edges keep theirs.

#include "passes/Ukernel.h"

#include "targets/cpu/Passes.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/UB/IR/UBOps.h>

namespace lh::cpu {
namespace {

/// All that the loop reads of an operand, as m x k or k x n.
Value panelOf(ImplicitLocOpBuilder &b, vector::ContractionOp product, unsigned side,
              scf::ForOp loop, MemRefType type) {
  auto read = product->getOperand(side).getDefiningOp<vector::TransferReadOp>();
  IRMapping first;
  first.map(loop.getInductionVar(), loop.getLowerBound());
  for (Operation &op : llvm::make_range(loop.getBody()->begin(), read->getIterator()))
    if (op.getNumResults() == 1 && op.getResult(0).getType().isIndex())
      b.clone(op, first);
  auto whole = memref::ExtractStridedMetadataOp::create(b, read.getBase());
  Int offset = indexOf(b, whole.getOffset());
  for (auto [index, stride] : llvm::zip(read.getIndices(), whole.getStrides()))
    offset = offset + indexOf(b, first.lookupOrDefault(index)) * stride;

  SmallVector<OpFoldResult> sizes(2,
                                  (indexOf(b, loop.getUpperBound()) - loop.getLowerBound()).value);
  sizes[side] = b.getIndexAttr(type.getDimSize(side));
  SmallVector<OpFoldResult> strides = getAsOpFoldResult(whole.getStrides().take_back(2));
  if (isTransposed(product, side))
    std::swap(strides[0], strides[1]);
  if (side == 1)
    strides[1] = b.getIndexAttr(1);
  return memref::ReinterpretCastOp::create(b, type, whole.getBaseBuffer(), offset.value, sizes,
                                           strides);
}

bool isFullTile(vector::ContractionOp product) {
  auto isPlain = [](Value operand) {
    auto read = operand.getDefiningOp<vector::TransferReadOp>();
    return read && !read.hasOutOfBoundsDim();
  };
  auto loop = dyn_cast<scf::ForOp>(product->getParentOp());
  bool atEdge = false;
  if (loop)
    loop->getBlock()->walk(
        [&](vector::TransferWriteOp write) { atEdge |= write.hasOutOfBoundsDim(); });
  return loop && loop.getNumResults() == 1 && !atEdge && isPlain(product.getLhs()) &&
         isPlain(product.getRhs()) && !isTransposed(product, 1);
}

struct UseUkernel : SimplePass<UseUkernel, func::FuncDialect, memref::MemRefDialect,
                               scf::SCFDialect, vector::VectorDialect, LLVM::LLVMDialect,
                               affine::AffineDialect, math::MathDialect, ub::UBDialect> {
  static constexpr auto name = "lh-cpu-ukernel";
  static constexpr auto summary = "Call a micro-kernel for the K loop of each full register tile";
  Option<std::string> file{*this, "file", llvm::cl::desc("The MLIR file")};

  LogicalResult replace(vector::ContractionOp product) {
    auto kernels = product->getParentOfType<gpu::GPUModuleOp>();
    if (!kernels)
      return product.emitError("expected this in a kernel");
    if (!isFullTile(product))
      return success();
    auto loop = cast<scf::ForOp>(product->getParentOp());
    ImplicitLocOpBuilder b(loop.getLoc(), loop);
    auto tile = cast<VectorType>(product.getType());
    constexpr int64_t any = ShapedType::kDynamic;
    auto typeOf = [&](ArrayRef<int64_t> shape, int64_t columnStride) {
      return MemRefType::get(shape, tile.getElementType(),
                             StridedLayoutAttr::get(b.getContext(), any, {any, columnStride}));
    };
    MemRefType left = typeOf({tile.getDimSize(0), any}, any),
               right = typeOf({any, tile.getDimSize(1)}, 1);
    Ukernel ukernel(product, file, "cpu", tile.getElementType(), tile.getShape());
    if (failed(ukernel.require(b.getFunctionType({left, right}, tile))))
      return failure();
    if (!kernels.lookupSymbol(ukernel.function.getName()))
      for (Operation &op : ukernel.module->getOps())
        kernels.push_back(op.clone());
    Value a = panelOf(b, product, 0, loop, left), bPanel = panelOf(b, product, 1, loop, right);
    loop.replaceAllUsesWith(func::CallOp::create(b, ukernel.function, ValueRange{a, bPanel}));
    loop.erase();
    return success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(root, [&](auto product) { return replace(product); });
  }
};

} // namespace

std::unique_ptr<Pass> createUkernel() { return std::make_unique<UseUkernel>(); }

} // namespace lh::cpu
