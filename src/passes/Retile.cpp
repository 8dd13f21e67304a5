#include "passes/Retile.h"

namespace lh {

void accessWholeMatrices(scf::ForallOp tiles) {
  for (auto transfer : collect<VectorTransferOpInterface>(tiles)) {
    ImplicitLocOpBuilder b(transfer.getLoc(), transfer);
    Position position = resolveSlices(b, transfer.getBase(), transfer.getIndices());
    if (auto write = dyn_cast<vector::TransferWriteOp>(transfer.getOperation()))
      writeTile(b, write.getVector(), position);
    else
      transfer->getResult(0).replaceAllUsesWith(
          readTile(b, position, transfer.getVectorType().getShape()));
    transfer.erase();
  }
}

/// A side of 1 is broadcast, and stays.
static VectorType resized(VectorType type, ArrayRef<int64_t> tile) {
  SmallVector<int64_t> shape(tile.take_back(type.getRank()));
  for (auto [side, old] : llvm::zip(shape, type.getShape()))
    side = old == 1 ? 1 : side;
  return VectorType::get(shape, type.getElementType());
}

void retile(scf::ForallOp tiles, ArrayRef<int64_t> tile) {
  accessWholeMatrices(tiles);
  SmallVector<int64_t> steps(tiles.getStaticStep().drop_back(2));
  llvm::append_range(steps, tile);
  tiles.setStaticStep(steps);

  // Where there was a single tile, its place has been folded to 0.
  SmallVector<Value> place = tiles.getInductionVars();
  for (auto transfer : collect<VectorTransferOpInterface>(tiles)) {
    unsigned end = transfer.getIndices().getBeginOperandIndex() + transfer.getIndices().size();
    for (auto [back, side] : llvm::enumerate(llvm::reverse(transfer.getVectorType().getShape())))
      if (side > 1)
        transfer->setOperand(end - 1 - back, place[place.size() - 1 - back]);
  }

  for (Operation *op : collect<Operation *>(tiles)) {
    // A constant may serve other loops too.
    ImplicitLocOpBuilder b(op->getLoc(), op);
    for (OpOperand &operand : op->getOpOperands())
      if (SplatElementsAttr splat; matchPattern(operand.get(), m_Constant(&splat)))
        operand.set(arith::ConstantOp::create(
            b, splat.resizeSplat(resized(cast<VectorType>(splat.getType()), tile))));
    SmallVector<Value> values(op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(values, region.getArguments());
    for (Value value : values)
      if (auto type = dyn_cast<VectorType>(value.getType()); type && !isa<arith::ConstantOp>(op))
        value.setType(resized(type, tile));
  }
}

} // namespace lh
