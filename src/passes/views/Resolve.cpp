// After bufferization: all that can be done for views, and for several products on one operand,
// without knowing the target.

#include "passes/Tiles.h"
#include "passes/views/GroupTiles.h"

#include <mlir/Dialect/SCF/Utils/Utils.h>

namespace lh {
namespace {

/// Reads the whole matrix directly, so that equal reads are seen to be equal.
vector::TransferReadOp readWhole(vector::TransferReadOp read) {
  ImplicitLocOpBuilder b(read.getLoc(), read);
  Value tile = readTile(b, resolveSlices(b, read.getBase(), read.getIndices()),
                        read.getVectorType().getShape());
  read.replaceAllUsesWith(tile);
  read.erase();
  return tile.getDefiningOp<vector::TransferReadOp>();
}

/// Past a tap's channels it then reads the next tap's, which meet the windows' zeros.
void readFiltersInPlace(vector::ContractionOp product, vector::TransferReadOp read) {
  Operation *spaced = read.getBase().getDefiningOp();
  auto sizes = spaced ? spaced->getAttrOfType<DenseI64ArrayAttr>(spacedTapsAttribute) : nullptr;
  if (!sizes)
    return;
  ImplicitLocOpBuilder b(read.getLoc(), read);
  OpOperand &index =
      read.getIndicesMutable()[product.getIndexingMapsArray()[1].getDimPosition(1) == 2];
  Int column = indexOf(b, index.get());
  index.set(column / sizes[1] * sizes[0] + column % sizes[1]);
  read.getBaseMutable().assign(spaced->getOperand(0));
}

/// One K loop for all the products of a workgroup.
void joinLoops(ArrayRef<vector::ContractionOp> products) {
  IRRewriter rewriter(products.front()->getContext());
  SmallVector<scf::ForOp> loops;
  for (vector::ContractionOp product : products)
    if (auto loop = dyn_cast<scf::ForOp>(product->getParentOp()))
      loops.push_back(loop);
  for (size_t i = 1; i < loops.size(); ++i)
    loops[i] = fuseIndependentSiblingForLoops(loops[i - 1], loops[i], rewriter);
}

LogicalResult resolve(scf::ForallOp tiles) {
  SmallVector<vector::ContractionOp> products = collect<vector::ContractionOp>(tiles);
  for (vector::ContractionOp product : products)
    for (unsigned side : {0, 1}) {
      auto read = product->getOperand(side).getDefiningOp<vector::TransferReadOp>();
      if (!read)
        return product.emitError("the operands must come straight from memory");
      read = readWhole(read);
      if (side == 1)
        readFiltersInPlace(product, read);
      if (std::optional<Grouped> groups = Grouped::behind(read.getBase()))
        tileByGroup(tiles, product, *groups);
    }
  if (products.size() > 1)
    joinLoops(products);
  return success();
}

struct ResolveViews : SimplePass<ResolveViews, affine::AffineDialect, memref::MemRefDialect,
                                 scf::SCFDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-resolve-views";
  static constexpr auto summary =
      "Give each group of rows its own tiles, and products on one operand one K loop";

  static LogicalResult run(Operation *root) { return rewriteEach<scf::ForallOp>(root, resolve); }
};

} // namespace

std::unique_ptr<Pass> createResolveViews() { return std::make_unique<ResolveViews>(); }

} // namespace lh
