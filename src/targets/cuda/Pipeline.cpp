// The loop over tiles is made twice. In the first warpgroup one thread fills a ring of stages by
// TMA; the other warpgroups multiply what lies there. An operand in shared memory is left as a cast
// from its offset to its tile type. The cast of quantized weights also has their view, n and k.

#include "targets/cuda/Ring.h"
#include "targets/cuda/Steps.h"

namespace lh::cuda {
namespace {

/// What is loaded from one matrix in each K step.
struct Operand {
  vector::TransferReadOp read;
  /// 0 for a, and 1 for b or a part of it.
  unsigned role;
  /// Whether its rows in memory run along K. If not, it comes in panels of 64 columns.
  bool alongK;
  /// Its size along m or n, and how much is loaded: less for a short a, more for a partial panel.
  int64_t side, loaded;
  /// The bytes of a box's row, and the boxes that follow each other along K.
  int64_t width = rowBytes, boxes = 1;
  int64_t offset = 0;
  Value map;
};

/// One read, or those that are stacked.
SmallVector<vector::TransferReadOp> readsOf(Value operand) {
  auto stack = operand.getDefiningOp<vector::InsertStridedSliceOp>();
  if (!stack)
    return {operand.getDefiningOp<vector::TransferReadOp>()};
  SmallVector<vector::TransferReadOp> reads;
  if (stack.getDest().getDefiningOp<vector::InsertStridedSliceOp>())
    reads = readsOf(stack.getDest());
  reads.push_back(stack.getValueToStore().getDefiningOp<vector::TransferReadOp>());
  return reads;
}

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
    tiles = (steps ? steps : product.getOperation())->getParentOfType<scf::ForOp>();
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

    if (auto read = product.getRhs().getDefiningOp<vector::TransferReadOp>())
      quantized = Quantized::behind(read.getBase());
    for (unsigned role : {0, 1})
      for (vector::TransferReadOp read : readsOf(product->getOperand(role)))
        if (failed(addOperand(read, role)))
          return failure();
    // The stale rows of a short a may as well be b's, so it takes less room.
    const Operand &left = operands.front();
    stageBytes = rowBytes *
                 (quantized ? left.boxes * left.side
                            : std::max(roundUp(left.loaded, 8), left.side - result.getDimSize(1)));
    for (Operand &right : llvm::drop_begin(operands)) {
      right.offset = stageBytes;
      stageBytes += right.loaded * right.width;
    }
    setBlockSize(kernel, (1 + consumers) * warpgroupThreads);
    kernel->setAttr(producerAttribute, b.getUnitAttr());
    if (sharedOut == 1)
      kernel->setAttr(swappedAttribute, b.getUnitAttr());
    return success();
  }

  LogicalResult addOperand(vector::TransferReadOp read, unsigned role) {
    if (!read)
      return product.emitError("the operands must come straight from memory");
    bool alongK = liesAlongK(product, role), holdsCodes = quantized && role == 1;
    VectorType tile = read.getVectorType();
    int64_t bytes = tile.getDimSize(alongK) *
                    (holdsCodes ? quantized->bits : tile.getElementTypeBitWidth()) / 8;
    if (holdsCodes && bytes != rowBytes && bytes != rowBytes / 2)
      return product.emitError("a K step must be 64 or 128 bytes of codes");
    if ((!quantized && bytes != rowBytes) || (!alongK && tile.getElementTypeBitWidth() != 16))
      return product.emitError("a K step must be 128 bytes, and 8-bit operands must lie along K");
    // TMA is slow to fill with zeros. The stale rows that this leaves reach only rows that are
    // clipped.
    int64_t side = tile.getDimSize(!alongK), loaded = side;
    if (!alongK)
      loaded = roundUp(side, 64);
    else if (role == 0)
      loaded = std::min(side, extentOf(read.getBase(), -2).most);
    if (loaded != side && role == 1 && readsOf(product.getRhs()).size() > 1)
      return product.emitError("stacked operands that lie across K must be whole panels of 64");
    int64_t width = std::min(bytes, rowBytes);
    FailureOr<Value> map = addTensorMap(kernel, holdsCodes ? quantized->codes : read.getBase(),
                                        alongK ? loaded : 64, width);
    if (succeeded(map))
      operands.push_back({read, role, alongK, side, loaded, width, bytes / width, 0, *map});
    return map;
  }

  Int tripOf(scf::ForOp loop) {
    if (!loop)
      return emit.number(0);
    return (emit.number(loop.getInductionVar()) - emit.number(loop.getLowerBound())) /
           emit.number(loop.getStep());
  }

  /// The blocks that share an operand take turns, each loading a whole K step for all.
  void load(const Ring &ring, const Operand &operand, ValueRange indices, Value landed, Int trip) {
    unsigned which = operand.role;
    int64_t sharers = which == 0 ? cluster.across : cluster.down;
    if (sharers == 1)
      return loadBoxes(ring, operand, indices, landed, nullptr);
    auto [row, column] = emit.placeIn(cluster);
    int64_t ranks = 0;
    for (int64_t i = 0; i < sharers; ++i)
      ranks |= 1 << i * (which == 0 ? cluster.down : 1);
    Value mask = arith::TruncIOp::create(
        b, b.getI16Type(),
        emit.number(ranks).with<arith::ShLIOp>(which == 0 ? row : column * cluster.down));
    emitIf(b, (trip % sharers ^ (which == 0 ? column : row)).below(1),
           [&] { loadBoxes(ring, operand, indices, landed, mask); });
  }

  /// The place of a box in its tensor, innermost first. For windows, also the tap's offsets.
  struct Corner {
    SmallVector<Value> coordinates, offsets;
  };

  Corner cornerOfWindows(const Windows &windows, Int row, Int k) {
    // A part of a split K may go on past the last tap, and then finds no channels.
    Int tap = (k / windows.tapColumns).min(windows.taps() - 1);
    Corner corner{{k - (tap * windows.tapColumns).value}};
    SmallVector<Int> starts = windows.cornerOf(row), offsets = windows.offsetsOf(tap);
    for (Int start : llvm::reverse(starts))
      corner.coordinates.push_back(start);
    for (Int offset : llvm::reverse(offsets))
      corner.offsets.push_back(b.createOrFold<arith::TruncIOp>(b.getI16Type(), offset));
    return corner;
  }

  Corner cornerOf(const Operand &operand, ValueRange indices, int64_t further) {
    Int column = emit.number(indices.back()) + further;
    if (std::optional<Windows> windows =
            Windows::behind(vector::TransferReadOp(operand.read).getBase()))
      return cornerOfWindows(*windows, emit.number(indices.front()), column);
    Corner corner{{quantized && operand.role == 1 ? column / (8 / quantized->bits) : column}};
    for (Value index : llvm::reverse(indices.drop_back()))
      corner.coordinates.push_back(emit.number(index));
    return corner;
  }

  void loadBoxes(const Ring &ring, const Operand &operand, ValueRange indices, Value landed,
                 Value receivers) {
    int64_t boxes = operand.alongK ? operand.boxes : ceilDiv(operand.side, 64),
            boxBytes = operand.alongK ? operand.side * rowBytes : panelBytes;
    for (int64_t box = 0; box < boxes; ++box) {
      Corner corner = cornerOf(operand, indices, 64 * box);
      emit.loadBox(ring.offset() + (operand.offset + box * boxBytes), operand.map,
                   corner.coordinates, landed, receivers, corner.offsets);
    }
  }

  void produce(const Ring &ring) {
    IRMapping copies;
    auto loop = cast<scf::ForOp>(b.clone(*tiles, copies));
    ring.drain();
    auto copy = cast<vector::ContractionOp>(copies.lookup(product.getOperation()));
    b.setInsertionPoint(copy);
    int64_t bytes = 0;
    for (const Operand &operand : operands)
      bytes += operand.boxes * operand.loaded * operand.width;
    Value landed = ring.acquire(bytes);
    for (Operand &operand : operands) {
      auto read = cast<vector::TransferReadOp>(copies.lookup(operand.read.getOperation()));
      load(ring, operand, read.getIndices(), landed, tripOf(kLoopOf(copy)));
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
    for (auto [use, operand] : llvm::zip(product->getOpOperands().take_front(2), operands)) {
      SmallVector<Value> sources = {ring.offset() + operand.offset};
      if (quantized && operand.role == 1)
        llvm::append_range(sources, operand.read->getOperands().take_front(3));
      use.set(UnrealizedConversionCastOp::create(b, use.get().getType(), sources).getResult(0));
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
  SmallVector<Operand> operands;
  std::optional<Quantized> quantized;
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
