#include "targets/cpu/Packer.h"
#include "targets/cpu/Steps.h"

namespace lh::cpu {
namespace {

/// Widens the operand to the type of the sums on the way.
void pack(vector::ContractionOp product, Nest nest, unsigned side, int64_t lanes) {
  ImplicitLocOpBuilder b(product.getLoc(), product);
  Int step = Int{&b, nest.depth.getInductionVar()} - nest.depth.getLowerBound();
  Packer packer(product, nest, side, lanes, getElementTypeOrSelf(product.getType()));
  product->setOperand(side, packer.run(step));
  packer.eraseOld();
  if (side == 1 && isTransposed(product, 1)) {
    SmallVector<AffineMap> maps = product.getIndexingMapsArray();
    maps[1] = maps[1].getSubMap({1, 0});
    product.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  }
}

struct Pack : SimplePass<Pack, affine::AffineDialect, memref::MemRefDialect, scf::SCFDialect> {
  static constexpr auto name = "lh-cpu-pack";
  static constexpr auto summary = "Copy an operand's tiles to scratch, in the order of their use";
  Option<std::string> operand{*this, "operand", llvm::cl::desc("a or b")};
  Option<int64_t> lanes{*this, "lanes", llvm::cl::desc("Sums in a register"), llvm::cl::init(8)};

  LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(
        root, [&](auto product) { return packOperand(product, operand, lanes); });
  }
};

} // namespace

LogicalResult packOperand(vector::ContractionOp product, StringRef operand, int64_t lanes) {
  if ((operand != "a" && operand != "b") || lanes < 1 ||
      cast<VectorType>(product.getType()).getDimSize(1) % lanes != 0)
    return product.emitError("'operand' takes a or b, and 'lanes' must divide the tile's columns");
  FailureOr<Nest> nest = Nest::around(product);
  if (succeeded(nest))
    pack(product, *nest, operand == "b", lanes);
  return nest;
}

std::unique_ptr<Pass> createPack() { return std::make_unique<Pack>(); }

} // namespace lh::cpu
