// Which block takes which tile, and when it may start.

#include "targets/cuda/Steps.h"

namespace lh::cuda {

/// TMA fills what lies past an edge several times more slowly than it loads. Two blocks then write
/// the overlap, with the same values.
LogicalResult shiftEdges(scf::ForallOp tiles) {
  if (!hasProduct(tiles) || tiles.getRank() < 2)
    return tiles.emitError("expected a loop over the rows and columns of a product");
  bool readsRowsOfA = liesAlongK(collect<vector::ContractionOp>(tiles).front(), 0);
  auto b = ImplicitLocOpBuilder::atBlockBegin(tiles.getLoc(), tiles.getBody());
  for (int64_t side : {tiles.getRank() - 2, tiles.getRank() - 1}) {
    OpFoldResult end = tiles.getMixedUpperBound()[side];
    Extent extent = extentOf(end);
    int64_t tile = tiles.getStaticStep()[side];
    // A box must start on 16 bytes of its row, which are at most 8 elements here.
    bool aligned = extent.multipleOf % 8 == 0 || (side == tiles.getRank() - 2 && readsRowsOfA);
    if (tile < 1 || extent.most < tile || !aligned)
      continue;
    auto shifted =
        arith::MinUIOp::create(b, tiles.getInductionVar(side), indexOf(b, end).max(tile) - tile);
    tiles.getInductionVar(side).replaceAllUsesExcept(shifted, shifted);
  }
  return success();
}

LogicalResult clusterTiles(scf::ForallOp tiles, Cluster cluster) {
  SmallVector<int64_t> steps(tiles.getStaticStep());
  if (!cluster.isPossible() || steps.size() < 2 || !tiles.getDynamicStep().empty())
    return tiles.emitError(
        "expected constant steps over rows and columns, and a cluster of 1 to 16 blocks");
  auto b = ImplicitLocOpBuilder::atBlockBegin(tiles.getLoc(), tiles.getBody());
  for (auto [side, blocks] : {std::pair{0, cluster.down}, {1, cluster.across}}) {
    if (blocks == 1)
      continue;
    size_t dimension = steps.size() - 2 + side;
    Value first = tiles.getInductionVar(dimension);
    Int offset = Emitter(b).placeIn(cluster)[side] * steps[dimension];
    auto own = arith::AddIOp::create(b, first, offset.as(b.getIndexType()));
    first.replaceAllUsesExcept(own, own);
    steps[dimension] *= blocks;
  }
  tiles.setStaticStep(steps);
  return success();
}

LogicalResult makePersistent(gpu::GPUFuncOp kernel, int64_t blocks, Cluster shape) {
  gpu::LaunchFuncOp launch = launchOf(kernel);
  int64_t cluster = shape.blocks();
  if (!launch || !shape.isPossible() || blocks < cluster)
    return kernel.emitError("expected a kernel that is launched, and room for a cluster");

  ImplicitLocOpBuilder b(launch.getLoc(), launch);
  Emitter emit(b);
  SmallVector<Int> grid = {emit.number(launch.getGridSizeX()), emit.number(launch.getGridSizeY()),
                           emit.number(launch.getGridSizeZ())};
  Int clusters = (grid[0] * grid[1].value * grid[2].value).min(blocks / cluster);
  launch.getGridSizeXMutable().assign((clusters * cluster).as(b.getIndexType()).value);
  launch.getGridSizeYMutable().assign(indexConstant(b, 1));
  launch.getGridSizeZMutable().assign(indexConstant(b, 1));
  if (cluster > 1)
    kernel->setAttr(NVVM::NVVMDialect::getClusterDimAttrName(),
                    b.getDenseI32ArrayAttr({int32_t(cluster), 1, 1}));
  if (shape.across > 1)
    kernel->setAttr(acrossAttribute, b.getI64IntegerAttr(shape.across));

  SmallVector<gpu::BlockIdOp> ids = collect<gpu::BlockIdOp>(kernel);
  Block &entry = kernel.front();
  b.setInsertionPointToStart(&entry);
  for (Int *size : {&grid[0], &grid[1], &grid[2], &clusters})
    *size = size->known() ? emit.number(*size->known()) : emit.number(addArgument(kernel, *size));
  Int first = emit.read<NVVM::BlockIdXOp>() / cluster;
  auto loop = scf::ForOp::create(b, first, grid[0] * grid[1].value * grid[2].value, clusters);
  Block *body = loop.getBody();
  body->getOperations().splice(body->begin(), entry.getOperations(), ++loop->getIterator(),
                               entry.getTerminator()->getIterator());
  for (gpu::BlockIdOp id : ids) {
    b.setInsertionPoint(id);
    auto axis = static_cast<size_t>(id.getDimension());
    Int number = emit.number(loop.getInductionVar());
    for (Int faster : ArrayRef(grid).take_front(axis))
      number = number / faster.value;
    // A division by what is not a constant takes long, and the slowest axis needs none.
    if (llvm::any_of(ArrayRef(grid).drop_front(axis + 1),
                     [](Int size) { return size.known() != 1; }))
      number = number % grid[axis].value;
    id.replaceAllUsesWith(grid[axis].known() == 1 ? indexConstant(b, 0)
                                                  : number.as(b.getIndexType()).value);
    id.erase();
  }
  return success();
}

LogicalResult overlapLaunch(gpu::GPUFuncOp kernel) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  Emitter(b).awaitEarlierLaunch(kernel);
  return success();
}

/// A kernel that starts early finds only the SMs that the one before it leaves free, and all its
/// blocks would crowd onto those. Shared memory that they never use keeps them apart.
LogicalResult spreadBlocks(gpu::GPUFuncOp kernel, int64_t sms, int64_t sharedBytes) {
  gpu::LaunchFuncOp launch = launchOf(kernel);
  if (!launch)
    return kernel.emitError("expected a kernel that is launched");
  double blocks = 1;
  for (Value size : {launch.getGridSizeX(), launch.getGridSizeY(), launch.getGridSizeZ()})
    blocks *= extentOf(OpFoldResult(size)).most;
  // With more on each SM, the crowd is a small part of the whole.
  constexpr int64_t mostPerSm = 8;
  if (!hasProduct(kernel) && blocks <= mostPerSm * sms)
    reserveShared(kernel, sharedBytes / (ceilDiv(blocks, sms) + 1) + swizzleAlignment);
  return success();
}

} // namespace lh::cuda
