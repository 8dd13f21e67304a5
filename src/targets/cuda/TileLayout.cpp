#include "targets/cuda/TileLayout.h"

namespace lh::cuda {

static bool onlyCopies(gpu::GPUFuncOp kernel) {
  return llvm::all_of(collect<vector::TransferWriteOp>(kernel), [](vector::TransferWriteOp write) {
    return write.getVector().getDefiningOp<vector::TransferReadOp>() &&
           write.getVectorType().getShape().back() == 2 * warpThreads;
  });
}

TileLayout::TileLayout(ImplicitLocOpBuilder &b, gpu::GPUFuncOp kernel)
    : swapped(kernel->hasAttr(swappedAttribute)), b(b), emit(b),
      firstWarp(kernel->hasAttr(producerAttribute) ? warpgroupWarps : 0),
      byRows(onlyCopies(kernel)) {}

int64_t TileLayout::pieceCount(VectorType tile) const {
  if (swapped)
    return tile.getRank() == 1 ? 2 : tile.getDimSize(0) / 4;
  return tile.getShape().back() / 8 * tile.getRank();
}

std::array<TileLayout::Offset, 2> TileLayout::offsetsOf(VectorType tile, int64_t piece) const {
  std::array<Offset, 2> offsets = {
      {{emit.lane() % 4 * 2, 8 * (tile.getRank() == 1 ? piece : pieceOfRow(piece))},
       {emit.lane() / 4, 8 * (swapped ? piece / 2 : piece % 2)}}};
  if (byRows)
    offsets = {{{emit.lane() * 2, 0}, {emit.number(0), piece}}};
  Int &sharedOut = offsets[swapped ? 0 : 1].ofThread;
  sharedOut = (emit.read<NVVM::ThreadIdXOp>() / warpThreads - firstWarp) * warpRows + sharedOut;
  // A side of 1 is broadcast.
  for (auto [offset, side] : llvm::zip(offsets, llvm::reverse(tile.getShape())))
    if (side == 1)
      offset = {emit.number(0), 0};
  return offsets;
}

// Swapped sums are transposed in squares of 8 x 8. In each of two rounds, every lane gives one
// value and gets one.
std::array<Value, 2> TileLayout::fromSums(std::array<Value, 2> sums) const {
  if (!swapped)
    return sums;
  Int row = emit.lane() / 4, parity = row % 2;
  auto exchangeInOddRows = [&] {
    Value even = parity.below(1);
    sums = {arith::SelectOp::create(b, even, sums[0], sums[1]),
            arith::SelectOp::create(b, even, sums[1], sums[0])};
  };
  exchangeInOddRows();
  for (int64_t round : {0, 1})
    sums[round] = emit.shuffle(sums[round], (emit.lane() % 4 * 2 + (parity ^ round)) * 4 + row / 2);
  exchangeInOddRows();
  return sums;
}

TileLayout::Four TileLayout::joinPieces(Value left, Value right) const {
  Int parity = emit.lane() % 2;
  auto choose = [&](Value ifEven, Value ifOdd) -> Value {
    return arith::SelectOp::create(b, parity.below(1), ifEven, ifOdd);
  };
  for (Value *piece : {&left, &right})
    *piece = LLVM::BitcastOp::create(b, b.getI32Type(), *piece);
  Value traded = emit.shuffle(choose(right, left), emit.lane() ^ 1);
  Value values =
      vector::FromElementsOp::create(b, VectorType::get(2, b.getI32Type()),
                                     ValueRange{choose(left, traded), choose(traded, right)});
  // An odd lane begins at its neighbour's right piece.
  return {values, parity * (8 - 2)};
}

} // namespace lh::cuda
