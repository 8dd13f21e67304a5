// The way down for kernels that are no contraction, in the order in which a schedule takes it. Each
// step that fails has said why.
#pragma once

#include "passes/Ir.h"

namespace lh::loops {

struct Nest {
  /// Over the elements of the results, or over the rows that are reduced.
  scf::ParallelOp rows;
  /// The innermost loop of each pass along a row, where its trips may run in any order.
  SmallVector<scf::ForOp> columns;
};

/// Turns a function of generics on tensors, which all have the same loops, into one nest of scalar
/// code on memrefs. What is only passed from one generic to the next is computed again in each
/// pass, unless that is costly and a row of it takes at most `keepBytes`: then it waits on the
/// stack.
FailureOr<Nest> linalgToLoops(func::FuncOp function, int64_t keepBytes);

/// Work-items that compute one row together.
struct Team {
  int64_t size;
  /// How far apart their numbers in the workgroup are.
  int64_t stride;
};

struct Sharing {
  Team team;
  int64_t workgroup, subgroup;
  /// Neighbouring columns that a member takes at a time.
  int64_t chunk;
  /// The most chunks of a member that are unrolled.
  int64_t unroll;
};

/// Gives each member of a team some of the trips, and has them combine their results. Returns the
/// loops over one chunk.
FailureOr<SmallVector<scf::ForOp>> shareColumns(scf::ParallelOp rows, ArrayRef<scf::ForOp> columns,
                                                const Sharing &sharing);

/// Runs `width` trips at once: of an scf.for, or of the last dimension of an scf.parallel.
LogicalResult vectorize(Operation *loop, int64_t width);

/// Both make a kernel and its launch. `tileRows` trips of the last dimension but one run close
/// together, as a transposition needs.
FailureOr<gpu::GPUFuncOp> mapToTasks(scf::ParallelOp rows, int64_t threads, int64_t trips,
                                     int64_t tileRows);
FailureOr<gpu::GPUFuncOp> mapToThreads(scf::ParallelOp rows, int64_t workgroup, int64_t tileRows);

/// On an scf.parallel whose rows are computed by teams: their size and stride.
constexpr StringLiteral teamAttribute = "lh.team";

void registerTransformOps(DialectRegistry &registry);

} // namespace lh::loops
