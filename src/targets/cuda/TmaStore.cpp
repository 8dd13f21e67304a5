#include "targets/cuda/TmaStore.h"

namespace lh::cuda {

TmaStore::Slabs TmaStore::reserveSlabs(gpu::GPUFuncOp kernel, int64_t warps, int64_t sharedBytes) {
  int64_t start = reserveShared(kernel, warps * slabBytes);
  if (start + 2 * warps * slabBytes > sharedBytes)
    return {1, start};
  reserveShared(kernel, warps * slabBytes);
  return {2, start};
}

TmaStore::TmaStore(ImplicitLocOpBuilder &b, VectorType tile, Destination destination, Slabs slabs)
    : b(b), emitter(b), destination(std::move(destination)), slabs(slabs),
      elementBytes(tile.getElementTypeBitWidth() / 8), columns(tile.getDimSize(1)),
      chunkColumns(rowBytes / elementBytes), chunks(ceilDiv(columns, chunkColumns)) {}

/// Neighbouring lanes take neighbouring elements, so that few sectors are written in part.
void TmaStore::copyRows(Int slab, ArrayRef<Value> corner) {
  Int top = emitter.number(corner[1]), rows = destination.sizeOf(-2).max(top.value) - top.value;
  auto loop = scf::ForOp::create(b, emitter.number(0), rows.min(warpRows), emitter.number(1));
  b.setInsertionPointToStart(loop.getBody());
  Int row = emitter.number(loop.getInductionVar());
  for (int64_t first = 0; first < chunkColumns; first += warpThreads) {
    Int column = emitter.lane() + first;
    Value element =
        LLVM::LoadOp::create(b, b.getIntegerType(8 * elementBytes),
                             emitter.shared(slab + (row * rowBytes).value +
                                            (column * elementBytes ^ (row % 8 * 16).value).value),
                             elementBytes);
    SmallVector<Value> place(corner);
    place[0] = column + place[0];
    place[1] = row + place[1];
    emitIf(b, emitter.number(place[0]).below(destination.sizeOf(-1).value),
           [&] { LLVM::StoreOp::create(b, element, destination.pointerTo(place), elementBytes); });
  }
  b.setInsertionPointAfter(loop);
}

void TmaStore::send(int64_t chunk, ArrayRef<Value> pieces, ArrayRef<Value> coordinates) {
  Int warp = emitter.read<NVVM::ThreadIdXOp>() / warpThreads - warpgroupWarps;
  Int slab = (warp * slabs.perWarp + chunk % slabs.perWarp) * slabBytes + slabs.start;
  Int row = emitter.lane() / 4;
  // The swizzle flips a row's 16-byte units by the row's number.
  Int inSlab = row * rowBytes + ((emitter.lane() % 4 * (2 * elementBytes)) ^ (row * 16));
  auto syncWarp = [&] { NVVM::SyncWarpOp::create(b, emitter.number(-1)); };

  // After an odd number of chunks, the last tile has ended on the slab that this one begins on.
  NVVM::CpAsyncBulkWaitGroupOp::create(b, chunk == 0 && chunks % 2 ? 0 : slabs.perWarp - 1,
                                       b.getUnitAttr());
  syncWarp();
  for (int64_t i = 0; i < std::ssize(pieces); ++i)
    LLVM::StoreOp::create(
        b, pieces[i],
        emitter.shared(slab + (inSlab ^ (i / 2 * 8 * elementBytes)) + i % 2 * 8 * rowBytes),
        2 * elementBytes);
  SmallVector<Value> corner(coordinates);
  corner[0] = emitter.number(corner[0]) + firstColumnOf(chunk);
  corner[1] = warp * warpRows + corner[1];
  if (!destination.map) {
    syncWarp();
    return copyRows(slab, corner);
  }
  NVVM::FenceProxyOp::create(b, NVVM::ProxyKind::async_shared,
                             b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
  syncWarp();
  Value isWhole = intConstant(b, 1, 1);
  if (destination.isClipped) {
    Int last = emitter.number(corner[1]) + (warpRows - 1), rows = destination.sizeOf(-2);
    isWhole = last.below(rows.value);
    emitIf(b, rows.below((last + 1).value), [&] { copyRows(slab, corner); });
  }
  emitter.once([&] {
    emitIf(b, isWhole, [&] {
      NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(b, destination.map, emitter.shared(slab),
                                                         corner, nullptr, NVVM::TMAStoreMode::TILE,
                                                         nullptr);
    });
    NVVM::CpAsyncBulkCommitGroupOp::create(b);
  });
}

std::function<SmallVector<Value>()> TmaStore::keep(ArrayRef<Value> values) {
  auto function = b.getBlock()->getParent()->getParentOfType<LLVM::LLVMFuncOp>();
  std::vector<Variable> variables;
  for (Value value : values)
    variables.emplace_back(b, function.front(), value);
  return [variables] {
    return llvm::map_to_vector(variables, [](const Variable &each) { return each.get(); });
  };
}

LogicalResult TmaStore::emit(function_ref<Value(int64_t)> pieceAt, ArrayRef<Value> coordinates,
                             int64_t late) {
  auto tiles = b.getBlock()->getParent()->getParentOfType<scf::ForOp>();
  scf::ForOp steps;
  for (auto loop : b.getBlock()->getOps<scf::ForOp>())
    if (!loop.getOps<NVVM::WgmmaWaitGroupSyncOp>().empty())
      steps = loop;
  int64_t trips =
      tiles && steps && steps.getStaticTripCount() ? steps.getStaticTripCount()->getSExtValue() : 0;
  // The last tile that a block takes may be one that no group has.
  late = std::max<int64_t>(std::min({destination.isClipped ? 0 : late, chunks, trips - 1}), 0);
  constexpr int64_t columnsPerPiece = 4; // two pieces to eight columns
  int64_t early = chunks - late;
  SmallVector<Value> pieces;
  std::vector<std::function<SmallVector<Value>()>> kept;
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    while (std::ssize(pieces) <
           std::min(roundUp(chunk + 1, together) * chunkColumns, columns) / columnsPerPiece)
      if (!pieces.emplace_back(pieceAt(std::ssize(pieces))))
        return failure();
    ArrayRef<Value> own = ArrayRef(pieces).slice(firstColumnOf(chunk) / columnsPerPiece,
                                                 chunkColumns / columnsPerPiece);
    chunk < early ? send(chunk, own, coordinates) : kept.push_back(keep(own));
  }
  auto keptCoordinates = keep(late > 0 ? coordinates : ArrayRef<Value>());
  auto sendKept = [&](int64_t i) {
    SmallVector<Value> values = kept[i]();
    send(early + i, values, keptCoordinates());
  };

  OpBuilder::InsertionGuard guard(b);
  if (late > 0) {
    // While that step's products are in flight.
    b.setInsertionPoint(*steps.getOps<NVVM::WgmmaWaitGroupSyncOp>().begin());
    int64_t spacing = std::min<int64_t>((trips - 1) / late, 4);
    Int trip = (emitter.number(steps.getInductionVar()) - emitter.number(steps.getLowerBound())) /
               emitter.number(steps.getStep());
    Value notFirstTile =
        emitter.number(tiles.getLowerBound()).below(emitter.number(tiles.getInductionVar()));
    emitIf(b, arith::AndIOp::create(b, notFirstTile, trip.below(late * spacing + 1)), [&] {
      for (int64_t i = 0; i < late; ++i)
        emitIf(b, (trip - (i + 1) * spacing).below(1), [&] { sendKept(i); });
    });
  }
  if (tiles)
    b.setInsertionPointAfter(tiles);
  for (int64_t i = 0; i < late; ++i)
    sendKept(i);
  // Shared memory must outlive the last tile's stores.
  NVVM::CpAsyncBulkWaitGroupOp::create(b, 0, b.getUnitAttr());
  return success();
}

} // namespace lh::cuda
