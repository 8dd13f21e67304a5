#include "targets/cpu/Packer.h"
#include "targets/cpu/Steps.h"

namespace lh::cpu {
namespace {

/// The packed a that an earlier product of the register tile reads; null if there is none.
vector::TransferReadOp packedBefore(vector::ContractionOp product, Nest nest) {
  vector::ContractionOp first = collect<vector::ContractionOp>(nest.columns).front();
  return first == product ? nullptr : readOf(first.getLhs());
}

/// Widens the operand to the type of the sums on the way.
void pack(vector::ContractionOp product, Nest nest, unsigned side, int64_t lanes) {
  ImplicitLocOpBuilder b(product.getLoc(), product);
  Int step = Int{&b, nest.depth.getInductionVar()} - nest.depth.getLowerBound();
  Packer packer(product, nest, side, lanes, getElementTypeOrSelf(product.getType()));
  if (vector::TransferReadOp shared = side == 0 ? packedBefore(product, nest) : nullptr) {
    Position place{shared.getBase(), SmallVector<Value>(2, indexConstant(b, 0))};
    place.indices[!isTransposed(product, 0)] = step;
    Value own = readTile(b, place, shared.getVectorType().getShape());
    markInBounds(own.getDefiningOp<vector::TransferReadOp>());
    product->setOperand(side, own);
  } else {
    product->setOperand(side, packer.run(step));
  }
  packer.eraseOld();
  if (side == 1)
    takeBAcrossK(product);
}

} // namespace

LogicalResult packOperand(vector::ContractionOp product, StringRef operand, int64_t lanes) {
  if ((operand != "a" && operand != "b") || lanes < 1 ||
      cast<VectorType>(product.getType()).getDimSize(1) % lanes != 0)
    return product.emitError("'operand' takes a or b, and 'lanes' must divide the tile's columns");
  FailureOr<Nest> nest = Nest::around(product);
  if (failed(nest))
    return failure();
  if (std::optional<Windows> windows = Windows::behind(readOf(product.getLhs()).getBase());
      windows && Nest::spanOf(nest->depth) % windows->run() != 0)
    return product.emitError() << "a K step of windows must be a multiple of " << windows->run();
  pack(product, *nest, operand == "b", lanes);
  return success();
}

} // namespace lh::cpu
