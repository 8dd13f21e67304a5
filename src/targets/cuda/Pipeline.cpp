// The loop over tiles is made twice. In the first warpgroup one thread fills a ring of stages by
// TMA; the other warpgroups multiply what lies there. An operand in shared memory is left as a cast
// from its offset to its tile type.

#include "targets/cuda/Ring.h"
#include "targets/cuda/Steps.h"

namespace lh::cuda {
namespace {

struct Operand {
  vector::TransferReadOp read;
  /// Whether its rows in memory run along K. If not, it comes in panels of 64 columns.
  bool alongK;
  /// Its size along m or n, and how much is loaded: less for a short a, more for a partial panel.
  int64_t side, loaded;
  int64_t offset = 0;
  Value map;
};

class PipelineBuilder {
public:
  PipelineBuilder(gpu::GPUFuncOp kernel, vector::ContractionOp product, int64_t stages)
      : kernel(kernel), product(product), stages(stages), cluster(clusterOf(kernel)),
        b(product.getLoc(), product), emit(b) {}

  LogicalResult run() {
    if (failed(analyse()))
      return failure();
    b.setInsertionPointToStart(&kernel.front());
    emit.inFirstWarpOnce([&] {
      for (const Operand &operand : operands)
        NVVM::PrefetchOp::create(b, nullptr, nullptr, operand.map, nullptr, /*tensormap=*/true,
                                 false, false);
    });
    Ring ring(b, kernel, stages, stageBytes, consumers * warpgroupWarps);
    b.setInsertionPoint(tiles);
    auto roles = scf::IfOp::create(b, emit.warp().below(warpgroupWarps), /*withElseRegion=*/true);
    b.setInsertionPoint(roles.thenYield());
    emit.setRegisters(consumers, NVVM::SetMaxRegisterAction::decrease);
    emit.inFirstWarpOnce([&] { produce(ring); });
    b.setInsertionPoint(roles.elseYield());
    emit.setRegisters(consumers, NVVM::SetMaxRegisterAction::increase);
    tiles->moveBefore(roles.elseYield());
    consume(ring);
    return success();
  }

private:
  LogicalResult analyse() {
    steps = kLoopOf(product);
    tiles = dyn_cast<scf::ForOp>(steps ? steps->getParentOp() : product->getParentOp());
    auto result = cast<VectorType>(product.getType());
    if (!tiles || tiles->getParentOp() != kernel || (steps && !steps.getConstantStep()))
      return product.emitError(
          "expected a K loop of constant step, in the loop of a persistent grid");
    unsigned sharedOut = sharedOutOperand(product);
    int64_t tall = result.getDimSize(sharedOut), wide = result.getDimSize(1 - sharedOut);
    if (tall % warpgroupRows != 0 || wide % 8 != 0 || wide > 256)
      return product.emitError()
             << "wgmma takes a multiple of 64 by a multiple of 8 up to 256, not " << tall << " by "
             << wide;
    consumers = tall / warpgroupRows;

    for (unsigned i : {0, 1}) {
      auto read = product->getOperand(i).getDefiningOp<vector::TransferReadOp>();
      if (!read)
        return product.emitError("the operands must come straight from memory");
      bool alongK = liesAlongK(product, i);
      VectorType tile = read.getVectorType();
      if (tile.getDimSize(alongK) * tile.getElementTypeBitWidth() != 8 * rowBytes ||
          (!alongK && tile.getElementTypeBitWidth() != 16))
        return product.emitError("a K step must be 128 bytes, and 8-bit operands must lie along K");
      // TMA is slow to fill with zeros. The stale rows that this leaves reach only rows that are
      // clipped.
      int64_t side = result.getDimSize(i), extent = extentOf(read.getBase(), -2).most;
      int64_t loaded = !alongK ? roundUp(side, 64) : i == 0 ? std::min(side, extent) : side;
      Operand &operand = operands[i] = {read, alongK, side, loaded};
      FailureOr<Value> map = addTensorMap(kernel, read.getBase(), alongK ? loaded : 64);
      if (failed(map))
        return failure();
      operand.map = *map;
    }
    // Those stale rows may as well be b's, so a short a takes less room.
    auto &[left, right] = operands;
    right.offset = std::max(roundUp(left.loaded, 8), left.side - right.side) * rowBytes;
    stageBytes = right.offset + right.loaded * rowBytes;
    setBlockSize(kernel, (1 + consumers) * warpgroupThreads);
    kernel->setAttr(producerAttribute, b.getUnitAttr());
    if (sharedOut == 1)
      kernel->setAttr(swappedAttribute, b.getUnitAttr());
    return success();
  }

  Int tripOf(scf::ForOp loop) {
    if (!loop)
      return emit.number(0);
    return (emit.number(loop.getInductionVar()) - emit.number(loop.getLowerBound())) /
           emit.number(loop.getStep());
  }

  /// The blocks that share an operand take turns, each loading a whole K step for all.
  void load(const Ring &ring, unsigned which, ValueRange indices, Value landed, Int trip) {
    int64_t sharers = which == 0 ? cluster.across : cluster.down;
    if (sharers == 1)
      return loadBoxes(ring, operands[which], indices, landed, nullptr);
    auto [row, column] = emit.placeIn(cluster);
    int64_t ranks = 0;
    for (int64_t i = 0; i < sharers; ++i)
      ranks |= 1 << i * (which == 0 ? cluster.down : 1);
    Value mask = arith::TruncIOp::create(
        b, b.getI16Type(),
        emit.number(ranks).with<arith::ShLIOp>(which == 0 ? row : column * cluster.down));
    emitIf(b, (trip % sharers ^ (which == 0 ? column : row)).below(1),
           [&] { loadBoxes(ring, operands[which], indices, landed, mask); });
  }

  void loadBoxes(const Ring &ring, const Operand &operand, ValueRange indices, Value landed,
                 Value receivers) {
    for (int64_t at = 0; at < (operand.alongK ? 1 : operand.side); at += 64) {
      SmallVector<Value> coordinates;
      for (Value index : llvm::reverse(indices))
        coordinates.push_back(emit.number(index));
      coordinates[0] = emit.number(coordinates[0]) + at;
      emit.loadBox(ring.offset() + (operand.offset + at * rowBytes), operand.map, coordinates,
                   landed, receivers);
    }
  }

  void produce(const Ring &ring) {
    IRMapping copies;
    auto loop = cast<scf::ForOp>(b.clone(*tiles, copies));
    ring.drain();
    auto copy = cast<vector::ContractionOp>(copies.lookup(product.getOperation()));
    b.setInsertionPoint(copy);
    Value landed = ring.acquire((operands[0].loaded + operands[1].loaded) * rowBytes);
    for (unsigned which : {0, 1}) {
      auto read = copy->getOperand(which).getDefiningOp<vector::TransferReadOp>();
      load(ring, which, read.getIndices(), landed, tripOf(kLoopOf(copy)));
    }
    ring.advance();
    // The rest of the copy is now dead.
    copy.replaceAllUsesWith(copy.getAcc());
    copy.erase();
    for (auto write : collect<vector::TransferWriteOp>(loop))
      write.erase();
  }

  void consume(const Ring &ring) {
    b.setInsertionPoint(product);
    ring.awaitData();
    for (auto [use, operand] : llvm::zip(product->getOpOperands(), operands)) {
      Value offset = ring.offset() + operand.offset;
      use.set(UnrealizedConversionCastOp::create(b, use.get().getType(), offset).getResult(0));
    }
    // A step's products are still in flight when the next begins, so a stage is released a step
    // late.
    b.setInsertionPointAfter(product);
    if (steps)
      ring.releasePrevious(
          emit.number(steps.getLowerBound()).below(emit.number(steps.getInductionVar())));
    ring.advance();
    if (steps)
      b.setInsertionPointAfter(steps);
    ring.releasePrevious(intConstant(b, 1, 1));
  }

  gpu::GPUFuncOp kernel;
  vector::ContractionOp product;
  int64_t stages;
  Cluster cluster;
  ImplicitLocOpBuilder b;
  Emitter emit;
  scf::ForOp tiles, steps;
  std::array<Operand, 2> operands = {};
  int64_t consumers = 0, stageBytes = 0;
};

} // namespace

LogicalResult pipelineOperands(vector::ContractionOp product, int64_t stages) {
  auto kernel = product->getParentOfType<gpu::GPUFuncOp>();
  if (!kernel || !launchOf(kernel) || stages < 2)
    return product.emitError("expected a kernel that is launched, and at least 2 'stages'");
  return PipelineBuilder(kernel, product, stages).run();
}

} // namespace lh::cuda
