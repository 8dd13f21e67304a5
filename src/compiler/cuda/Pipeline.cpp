// The loop over tiles is made twice. In the first warpgroup one thread fills a ring of stages by
// TMA; the other warpgroups multiply what lies there. A stage has two barriers: "full" says that
// its data has landed, and "empty" that every reader is done with it. An operand in shared memory
// is left as a cast from its offset to its tile type.

#include "compiler/cuda/Kernels.h"
#include "compiler/cuda/Steps.h"

namespace lh::cuda {
namespace {

constexpr unsigned clusterSpace = 7;

struct Operand {
  vector::TransferReadOp read;
  /// Whether its rows in memory run along K. If not, it comes in panels of 64 columns.
  bool alongK;
  /// Its size along m or n, and how much is loaded: less for a short a, more for a partial panel.
  int64_t side, loaded;
  /// The blocks that each load a share for all.
  int64_t sharers;
  int64_t offset = 0;
  Value map;
};

class PipelineBuilder {
public:
  PipelineBuilder(gpu::GPUFuncOp kernel, vector::ContractionOp product, int64_t stages)
      : kernel(kernel), product(product), stages(stages), cluster(clusterSizeOf(kernel)),
        b(product.getLoc(), product), emit(b) {}

  LogicalResult run() {
    if (failed(analyse()))
      return failure();
    b.setInsertionPointToStart(&kernel.front());
    initialize();
    b.setInsertionPoint(tiles);
    auto roles = scf::IfOp::create(b, emit.warp().below(warpgroupWarps), /*withElseRegion=*/true);
    b.setInsertionPoint(roles.thenYield());
    setRegisters(NVVM::SetMaxRegisterAction::decrease);
    emitIf(b, isFirstThread(), [&] { produce(); });
    b.setInsertionPoint(roles.elseYield());
    setRegisters(NVVM::SetMaxRegisterAction::increase);
    tiles->moveBefore(roles.elseYield());
    consume();
    // No block may leave while another can still signal its barriers.
    b.setInsertionPointAfter(roles);
    if (cluster > 1)
      synchronize();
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
    if (cluster > 1 && result.getDimSize(1) % (64 * cluster) != 0)
      return product.emitError("the blocks of a cluster must each load whole panels of 64 columns");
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
      Operand &operand = operands[i] = {read, alongK, side, loaded, i == 0 ? 1 : cluster};
      FailureOr<Value> map =
          addTensorMap(kernel, read.getBase(), alongK ? operand.loaded / operand.sharers : 64);
      if (failed(map))
        return failure();
      operand.map = *map;
    }
    // Those stale rows may as well be b's, so a short a takes less room.
    auto &[left, right] = operands;
    right.offset = std::max(roundUp(left.loaded, 8), left.side - right.side) * rowBytes;
    stageBytes = right.offset + right.loaded * rowBytes;
    ring = reserveShared(kernel, stages * (stageBytes + 16));
    setBlockSize(kernel, (1 + consumers) * warpgroupThreads);
    kernel->setAttr(producerAttribute, b.getUnitAttr());
    if (sharedOut == 1)
      kernel->setAttr(swappedAttribute, b.getUnitAttr());
    return success();
  }

  Value isFirstThread() { return emit.read<NVVM::ThreadIdXOp>().below(1); }
  Value full(Int stage) { return emit.shared(stage * 16 + (ring + stages * stageBytes)); }
  Value empty(Int stage) { return emit.shared(stage * 16 + (ring + stages * stageBytes + 8)); }

  void wait(Value barrier, Int parity) {
    constexpr int64_t suspendNs = 10'000'000;
    NVVM::MBarrierTryWaitParityOp::create(b, barrier, parity, emit.number(suspendNs));
  }

  void synchronize() {
    if (cluster == 1)
      return void(NVVM::Barrier0Op::create(b));
    NVVM::ClusterArriveOp::create(b, UnitAttr());
    NVVM::ClusterWaitOp::create(b, UnitAttr());
  }

  void initialize() {
    emitIf(b, isFirstThread(), [&] {
      for (const Operand &operand : operands)
        NVVM::PrefetchOp::create(b, nullptr, nullptr, operand.map, nullptr, /*tensormap=*/true,
                                 false, false);
      for (int64_t stage = 0; stage < stages; ++stage) {
        NVVM::MBarrierInitOp::create(b, full(emit.number(stage)), emit.number(1), nullptr);
        NVVM::MBarrierInitOp::create(b, empty(emit.number(stage)),
                                     emit.number(consumers * warpgroupWarps * cluster), nullptr);
      }
      NVVM::FenceMbarrierInitOp::create(b);
    });
    synchronize();
  }

  /// The producer gives up what it does not need, and the consumers share it.
  void setRegisters(NVVM::SetMaxRegisterAction action) {
    if (consumers == 1) // each has the most that there can be
      return;
    constexpr int64_t perThreadSlot = 65536 / warpgroupThreads;
    int64_t pool = perThreadSlot / (1 + consumers) / 8 * 8 * (1 + consumers),
            producer = consumers == 2 ? 40 : 32;
    bool decreasing = action == NVVM::SetMaxRegisterAction::decrease;
    NVVM::SetMaxRegisterOp::create(b, decreasing ? producer : (pool - producer) / consumers / 8 * 8,
                                   action);
  }

  Int tripOf(scf::ForOp loop) {
    if (!loop)
      return emit.number(0);
    return (emit.number(loop.getInductionVar()) - emit.number(loop.getLowerBound())) /
           emit.number(loop.getStep());
  }

  /// Inside the loop over tiles, where its bound may be computed.
  Int stepCountOf(scf::ForOp loop) {
    return loop ? (emit.number(loop.getUpperBound()) - emit.number(loop.getLowerBound()))
                      .ceilDiv(loop.getConstantStep()->getSExtValue())
                : emit.number(1);
  }

  void load(const Operand &operand, ValueRange indices, Int stage) {
    Int share = operand.sharers > 1
                    ? emit.read<NVVM::ClusterId>() * (operand.side / operand.sharers)
                    : emit.number(0);
    Value mask = operand.sharers > 1 ? intConstant(b, (1 << operand.sharers) - 1, 16) : nullptr;
    for (int64_t at = 0; at < (operand.alongK ? 1 : operand.side / operand.sharers); at += 64) {
      SmallVector<Value> coordinates;
      for (Value index : llvm::reverse(indices))
        coordinates.push_back(emit.number(index));
      coordinates[operand.alongK] = share + at + coordinates[operand.alongK];
      Value to =
          emit.shared(stage * stageBytes + (share + at) * rowBytes + (ring + operand.offset));
      NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
          b,
          LLVM::AddrSpaceCastOp::create(b, LLVM::LLVMPointerType::get(b.getContext(), clusterSpace),
                                        to),
          operand.map, coordinates, full(stage), ValueRange(), mask, nullptr,
          NVVM::TMALoadMode::TILE, false, nullptr, nullptr);
    }
  }

  void produce() {
    IRMapping copies;
    auto loop = cast<scf::ForOp>(b.clone(*tiles, copies));
    auto copy = cast<vector::ContractionOp>(copies.lookup(product.getOperation()));
    b.setInsertionPoint(copy);
    Int step = tripOf(loop) * stepCountOf(kLoopOf(copy)) + tripOf(kLoopOf(copy));
    Int stage = step % stages;
    wait(empty(stage), (step / stages % 2) ^ 1); // the first lap passes at once
    NVVM::MBarrierArriveExpectTxOp::create(
        b, b.getI64Type(), full(stage),
        emit.number((operands[0].loaded + operands[1].loaded) * rowBytes), NVVM::MemScopeKind::CTA,
        false, nullptr);
    for (const Operand &operand : operands)
      load(operand,
           cast<vector::TransferReadOp>(
               copies.lookup(Value(operand.read->getResult(0))).getDefiningOp())
               .getIndices(),
           stage);
    // The rest of the copy is now dead.
    copy.replaceAllUsesWith(copy.getAcc());
    copy.erase();
    for (auto write : collect<vector::TransferWriteOp>(loop))
      write.erase();
  }

  /// Each warp tells every block of the cluster that it has read a stage.
  void release(Int step) {
    emitIf(b, emit.lane().below(cluster), [&] {
      Value barrier = empty(step % stages);
      if (cluster > 1)
        barrier = NVVM::MapaOp::create(b, LLVM::LLVMPointerType::get(b.getContext(), clusterSpace),
                                       barrier, emit.lane());
      NVVM::MBarrierArriveOp::create(b, cluster > 1 ? Type() : b.getI64Type(), barrier, nullptr,
                                     NVVM::MemScopeKind::CTA, false);
    });
  }

  void consume() {
    b.setInsertionPoint(steps ? steps : product.getOperation());
    Int stepCount = stepCountOf(steps), first = tripOf(tiles) * stepCount;
    b.setInsertionPoint(product);
    Int trip = tripOf(steps), step = first + trip;
    wait(full(step % stages), step / stages % 2);
    for (auto [use, operand] : llvm::zip(product->getOpOperands(), operands)) {
      Value offset = step % stages * stageBytes + (ring + operand.offset);
      use.set(UnrealizedConversionCastOp::create(b, use.get().getType(), offset).getResult(0));
    }
    // A step's products are still in flight when the next begins, so a stage is released a step
    // late.
    b.setInsertionPointAfter(product);
    if (steps) {
      emitIf(b, (trip - 1).below(stepCount), [&] { release(step - 1); });
      b.setInsertionPointAfter(steps);
    }
    release(first + (stepCount - 1));
  }

  gpu::GPUFuncOp kernel;
  vector::ContractionOp product;
  int64_t stages, cluster;
  ImplicitLocOpBuilder b;
  Emitter emit;
  scf::ForOp tiles, steps;
  std::array<Operand, 2> operands = {};
  int64_t consumers = 0, stageBytes = 0, ring = 0;
};

} // namespace

LogicalResult pipelineOperands(vector::ContractionOp product, int64_t stages) {
  auto kernel = product->getParentOfType<gpu::GPUFuncOp>();
  if (!kernel || !launchOf(kernel) || stages < 2)
    return product.emitError("expected a kernel that is launched, and at least 2 'stages'");
  return PipelineBuilder(kernel, product, stages).run();
}

} // namespace lh::cuda
