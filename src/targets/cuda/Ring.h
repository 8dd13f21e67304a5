#pragma once

#include "targets/cuda/Kernels.h"

namespace lh::cuda {

/// The stages in shared memory, and the one that a thread is at. A stage has two barriers: "full"
/// says that its data has landed, and "empty" that every reader in the cluster is done with it.
class Ring {
public:
  /// Emits the set-up, which all threads must reach.
  Ring(ImplicitLocOpBuilder &b, gpu::GPUFuncOp kernel, int64_t stages, int64_t stageBytes,
       int64_t readingWarps);

  /// Of the stage's data in shared memory.
  Int offset() const { return stage.get() * stageBytes + start; }
  void advance() const;

  /// The producer waits for the stage, and gets the barrier that its loads must signal.
  Value acquire(int64_t bytes) const;
  /// The producer keeps its block alive while another can still signal it.
  void drain() const;

  void awaitData() const { wait(full(stage.get()), lap.get()); }
  /// The warp tells every block of the cluster that it has read the stage before this one.
  void releasePrevious(Value condition) const;
  /// The same without a cluster. Under a branch, ptxas would take a long loop for divergent.
  void releasePreviousWithoutBranch() const;

private:
  static constexpr int64_t barrierBytes = 8;

  /// A counter in each thread. Dividing the K step by the stages would lengthen every step.
  class Counter {
  public:
    Counter(ImplicitLocOpBuilder &b, gpu::GPUFuncOp kernel)
        : b(b), variable(b, kernel.front(), intConstant(b, 0)) {}
    Int get() const { return {&b, variable.get()}; }
    void set(Value value) const { variable.set(value); }

  private:
    ImplicitLocOpBuilder &b;
    Variable variable;
  };

  Value barrier(Int stage, int64_t which) const;
  Value full(Int stage) const { return barrier(stage, 0); }
  Value empty(Int stage) const { return barrier(stage, 1); }
  void wait(Value barrier, Int parity) const;
  /// The first lap passes at once.
  void awaitRoom() const { wait(empty(stage.get()), lap.get() ^ 1); }

  ImplicitLocOpBuilder &b;
  Emitter emit;
  int64_t stages, stageBytes, blocks, start;
  /// `lap` counts modulo 2.
  Counter stage, previous, lap;
};

} // namespace lh::cuda
