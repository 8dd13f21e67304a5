#pragma once

#include "passes/Passes.h"
#include "passes/Tiles.h"
#include "passes/views/Views.h"

namespace lh::cpu {

std::unique_ptr<Pass> createPackOnce();
std::unique_ptr<Pass> createSplitEdges();
std::unique_ptr<Pass> createThreads();
std::unique_ptr<Pass> createUkernel();
std::unique_ptr<Pass> createRegisters();
std::unique_ptr<Pass> createUnroll();
std::unique_ptr<Pass> createLoopKernels();
std::unique_ptr<Pass> createBf16Pairs();
std::unique_ptr<Pass> createAttention();

constexpr int64_t cacheLineBytes = 64;

/// On an scf.for: "rows", "columns" or "depth" around a product, and "copy" in packing.
constexpr StringLiteral loopAttribute = "lh.loop";
/// On such a loop: the most that it spans, which its start is a multiple of.
constexpr StringLiteral spanAttribute = "lh.span";
/// On a transfer: how much of each dimension lies inside the buffer, or 0 where that is not known.
constexpr StringLiteral insideAttribute = "lh.inside";

/// Makes the loop, and goes into it.
scf::ForOp enterLoop(ImplicitLocOpBuilder &b, StringRef role, Value from, Value to, int64_t step,
                     int64_t span, ValueRange carried = {});
/// To a wider element type, or to the same.
Value widen(ImplicitLocOpBuilder &b, Value value, Type element);
/// The read that an operand is, or is widened from; null if neither.
vector::TransferReadOp readOf(Value operand);
/// Whether operand 0 lies as k x m, or operand 1 as n x k.
bool isTransposed(vector::ContractionOp product, unsigned operand);
/// Says that b lies as k x n, as it does once it is packed.
void takeBAcrossK(vector::ContractionOp product);
void markInBounds(VectorTransferOpInterface transfer);

/// The loops that `tileForRegisters` has put around a product.
struct Nest {
  /// Reports an error if they are not there.
  static FailureOr<Nest> around(vector::ContractionOp product);
  static int64_t spanOf(scf::ForOp loop) {
    return loop->getAttrOfType<IntegerAttr>(spanAttribute).getInt();
  }
  scf::ForOp rows, columns, depth;
};

} // namespace lh::cpu
