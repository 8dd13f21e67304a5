#include "passes/Once.h"
#include "passes/Passes.h"
#include "passes/Tiles.h"

namespace lh {
namespace {

struct Repack : SimplePass<Repack, gpu::GPUDialect, memref::MemRefDialect, scf::SCFDialect> {
  static constexpr auto name = "lh-repack";
  static constexpr auto summary =
      "Copy an operand to scratch whose rows are aligned, before the product";
  Option<std::string> operand{*this, "operand", llvm::cl::desc("a or b")};
  Option<bool> transpose{*this, "transpose", llvm::cl::desc("Transpose it on the way")};
  ListOption<int64_t> tile{*this, "tile", llvm::cl::desc("What one workgroup copies")};
  ListOption<int64_t> subgroupTile{*this, "sg-tile", llvm::cl::desc("What one subgroup copies")};

  /// With the last two swapped, if the copy transposes.
  template <typename Range>
  auto asPacked(const Range &values) const {
    auto result = llvm::to_vector(values);
    if (transpose)
      std::swap(result.end()[-1], result.end()[-2]);
    return result;
  }

  LogicalResult repack(vector::ContractionOp contraction) {
    auto read = contraction->getOperand(operand == "b").getDefiningOp<vector::TransferReadOp>();
    auto product = contraction->getParentOfType<scf::ForallOp>();
    // Several products may share the operand, which the first has then copied.
    if (read && read.getBase().getDefiningOp<memref::AllocOp>())
      return success();
    auto type = read ? dyn_cast<MemRefType>(read.getShapedType()) : nullptr;
    if (!product || !type || !isa<BlockArgument>(read.getBase()))
      return contraction.emitError(
          "expected to find the operand read from a memref argument, in an "
          "scf.forall");
    ImplicitLocOpBuilder b(read.getLoc(), product);
    Value packed =
        allocatePadded(product, asPacked(sizesOf(b, read.getBase())), type.getElementType());

    SmallVector<OpFoldResult> ends = sizesOf(b, packed);
    SmallVector<int64_t> steps(ends.size() - 2, 1);
    llvm::append_range(steps, tile);
    auto copy = createWorkgroups(b, ends, getAsIndexOpFoldResult(b.getContext(), steps));
    copy->setAttr(kernelSuffixAttribute, b.getStringAttr("_repack_" + operand));
    copy->setAttr(preparesAttribute, b.getUnitAttr());
    if (!subgroupTile.empty())
      copy->setAttr(subgroupTileAttribute, b.getDenseI64ArrayAttr(subgroupTile));
    // The padding gets the zeros that are read past the edge.
    b.setInsertionPoint(copy.getTerminator());
    Value part = readTile(b, {read.getBase(), asPacked(copy.getInductionVars())},
                          asPacked(ArrayRef<int64_t>(tile)));
    if (transpose)
      part = vector::TransposeOp::create(b, part, ArrayRef<int64_t>{1, 0});
    writeTile(b, part, {packed, copy.getInductionVars()});

    b.setInsertionPoint(read);
    Value tileOfCopy = readTile(b, {packed, asPacked(ValueRange(read.getIndices()))},
                                asPacked(read.getVectorType().getShape()));
    for (vector::ContractionOp user : collect<vector::ContractionOp>(product)) {
      if (user->getOperand(operand == "b") != read)
        continue;
      user->setOperand(operand == "b", tileOfCopy);
      SmallVector<AffineMap> maps = user.getIndexingMapsArray();
      AffineMap &map = maps[operand == "b"];
      map = AffineMap::get(map.getNumDims(), 0, asPacked(map.getResults()), b.getContext());
      user.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
    }
    if (read->use_empty())
      read.erase();
    return success();
  }

  LogicalResult run(Operation *root) {
    if ((operand != "a" && operand != "b") || tile.size() != 2 || *llvm::min_element(tile) < 1)
      return root->emitError("'operand' takes a or b, and 'tile' two positive sizes");
    return rewriteEach<vector::ContractionOp>(root, [&](auto op) { return repack(op); });
  }
};

} // namespace

std::unique_ptr<Pass> createRepack() { return std::make_unique<Repack>(); }

} // namespace lh
