#include "compiler/cpu/Passes.h"

#include <mlir/Dialect/SCF/Utils/Utils.h>

namespace lh::cpu {
namespace {

struct Unroll : SimplePass<Unroll> {
  static constexpr auto name = "lh-cpu-unroll";
  static constexpr auto summary = "Unroll the K loops, and keep only the prefetches of a new line";
  Option<int64_t> factor{*this, "factor", llvm::cl::desc("Steps in a trip"), llvm::cl::init(4)};

  LogicalResult unroll(scf::ForOp loop) {
    if (loop->getAttr(loopAttribute) != StringAttr::get(loop.getContext(), "depth") ||
        (loop.getStaticTripCount() && loop.getStaticTripCount()->slt(factor)))
      return success();
    // So that they do not all fall in the same step.
    DenseMap<unsigned, int64_t> seenInStep;
    SmallVector<Operation *> needless;
    auto sift = [&](unsigned step, Operation *op, const OpBuilder &) {
      if (auto period = op->getAttrOfType<IntegerAttr>(periodAttribute))
        if ((step + seenInStep[step]++) % std::clamp<int64_t>(period.getInt(), 1, factor) != 0)
          needless.push_back(op);
    };
    if (failed(loopUnrollByFactor(loop, factor, sift)))
      return loop.emitError("cannot unroll the K loop");
    for (Operation *op : needless)
      op->erase();
    return success();
  }

  LogicalResult run(Operation *root) {
    if (factor < 1)
      return root->emitError("'factor' must be at least 1");
    return rewriteEach<scf::ForOp>(root, [&](auto loop) { return unroll(loop); });
  }
};

} // namespace

std::unique_ptr<Pass> createUnroll() { return std::make_unique<Unroll>(); }

} // namespace lh::cpu
