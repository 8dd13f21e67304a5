#include "targets/cuda/Ring.h"

namespace lh::cuda {

Ring::Ring(ImplicitLocOpBuilder &b, gpu::GPUFuncOp kernel, int64_t stages, int64_t stageBytes,
           int64_t readingWarps)
    : b(b), emit(b), stages(stages), stageBytes(stageBytes), blocks(clusterOf(kernel).blocks()),
      start(reserveShared(kernel, stages * (stageBytes + 2 * barrierBytes))), stage(b, kernel),
      previous(b, kernel), lap(b, kernel) {
  emit.inFirstWarpOnce([&] {
    for (int64_t each = 0; each < stages; ++each) {
      NVVM::MBarrierInitOp::create(b, full(emit.number(each)), emit.number(1), nullptr);
      NVVM::MBarrierInitOp::create(b, empty(emit.number(each)), emit.number(readingWarps * blocks),
                                   nullptr);
    }
    NVVM::FenceMbarrierInitOp::create(b);
  });
  if (blocks == 1) {
    NVVM::Barrier0Op::create(b);
    return;
  }
  // That fence is enough, and the plain arrive would add one over the whole GPU.
  NVVM::ClusterArriveRelaxedOp::create(b, b.getUnitAttr());
  NVVM::ClusterWaitOp::create(b, b.getUnitAttr());
}

Value Ring::barrier(Int stage, int64_t which) const {
  return emit.shared(stage * (2 * barrierBytes) +
                     (start + stages * stageBytes + which * barrierBytes));
}

void Ring::wait(Value barrier, Int parity) const {
  constexpr int64_t suspendNs = 10'000'000;
  NVVM::MBarrierTryWaitParityOp::create(b, barrier, parity, emit.number(suspendNs));
}

void Ring::advance() const {
  Int now = stage.get(), parity = lap.get();
  Value sameLap = now.below(stages - 1);
  previous.set(now);
  stage.set(arith::SelectOp::create(b, sameLap, now + 1, emit.number(0)));
  lap.set(arith::SelectOp::create(b, sameLap, parity, parity ^ 1));
}

Value Ring::acquire(int64_t bytes) const {
  awaitRoom();
  Value landed = full(stage.get());
  NVVM::MBarrierArriveExpectTxOp::create(b, b.getI64Type(), landed, emit.number(bytes),
                                         NVVM::MemScopeKind::CTA, false, nullptr);
  return landed;
}

void Ring::drain() const {
  if (blocks == 1)
    return;
  auto loop = scf::ForOp::create(b, emit.number(0), emit.number(stages), emit.number(1));
  b.setInsertionPointToStart(loop.getBody());
  awaitRoom();
  advance();
  b.setInsertionPointAfter(loop);
}

void Ring::releasePrevious(Value condition) const {
  Value read = empty(previous.get());
  if (blocks > 1)
    read = NVVM::MapaOp::create(b, LLVM::LLVMPointerType::get(b.getContext(), clusterSpace), read,
                                emit.lane() % blocks);
  emitIf(b, b.createOrFold<arith::AndIOp>(condition, emit.lane().below(blocks)), [&] {
    NVVM::MBarrierArriveOp::create(b, blocks > 1 ? Type() : b.getI64Type(), read, nullptr,
                                   NVVM::MemScopeKind::CTA, false);
  });
}

void Ring::releasePreviousWithoutBranch() const {
  Value read = LLVM::PtrToIntOp::create(b, b.getI32Type(), empty(previous.get()));
  LLVM::InlineAsmOp::create(b, Type(), {read, emit.lane().below(1)},
                            "@$1 mbarrier.arrive.shared::cta.b64 _, [$0];", "r,b",
                            /*has_side_effects=*/true, /*is_align_stack=*/false,
                            LLVM::TailCallKind::None, nullptr, nullptr);
}

} // namespace lh::cuda
