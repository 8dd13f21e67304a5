#include "passes/Tiles.h"

#include <mlir/Dialect/Affine/ViewLikeInterfaceUtils.h>

namespace lh {

Position resolveSlices(ImplicitLocOpBuilder &b, Value base, ValueRange indices) {
  IRRewriter rewriter(b);
  Position position{base, indices};
  auto lookThrough = [&](auto slice) {
    if (!slice)
      return false;
    SmallVector<Value> outer;
    affine::resolveIndicesIntoOpWithOffsetsAndStrides(
        rewriter, b.getLoc(), slice.getMixedOffsets(), slice.getMixedStrides(),
        slice.getDroppedDims(), getAsOpFoldResult(position.indices), outer);
    position = {slice.getSource(), outer};
    return true;
  };
  while (Operation *source = position.whole.getDefiningOp()) {
    if (isa<tensor::CastOp, memref::CastOp>(source))
      position.whole = source->getOperand(0);
    else if (!lookThrough(dyn_cast<tensor::ExtractSliceOp>(source)) &&
             !lookThrough(dyn_cast<memref::SubViewOp>(source)))
      break;
  }
  return position;
}

Value readTile(ImplicitLocOpBuilder &b, const Position &from, ArrayRef<int64_t> shape) {
  Type element = cast<ShapedType>(from.whole.getType()).getElementType();
  return vector::TransferReadOp::create(b, VectorType::get(shape, element), from.whole,
                                        from.indices, zeroOf(b, element));
}

vector::TransferWriteOp writeTile(ImplicitLocOpBuilder &b, Value tile, const Position &to) {
  return vector::TransferWriteOp::create(b, tile, to.whole, to.indices);
}

scf::ForallOp createWorkgroups(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> ends,
                               ArrayRef<OpFoldResult> steps) {
  SmallVector<Attribute> mapping;
  for (size_t i = ends.size(); i-- > 0;)
    mapping.push_back(b.getAttr<gpu::GPUBlockMappingAttr>(
        gpu::MappingId(uint64_t(gpu::MappingId::LinearDim0) + i)));
  return scf::ForallOp::create(b, SmallVector<OpFoldResult>(ends.size(), b.getIndexAttr(0)), ends,
                               steps, ValueRange(), b.getArrayAttr(mapping));
}

Value allocatePadded(Operation *user, SmallVector<OpFoldResult> shape, Type element) {
  constexpr int64_t cacheLineBits = 512;
  ImplicitLocOpBuilder b(user->getLoc(), user);
  shape.back() = getAsOpFoldResult(
      indexOf(b, shape.back()).roundUp(cacheLineBits / element.getIntOrFloatBitWidth()).value);
  return memref::AllocOp::create(b, shape, element);
}

} // namespace lh
