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
  /// Above 1, the team has `size` members in each of so many workgroups.
  int64_t cluster = 1;
};

struct Sharing {
  Team team;
  int64_t workgroup, subgroup;
  /// Neighbouring columns that a member takes at a time.
  int64_t chunk;
  /// The most chunks of a member that are unrolled.
  int64_t unroll;
};

/// Gives each member of a team some of the trips, and has them combine their results. Where a row
/// has more chunks than are unrolled, the sums of a softmax and of a variance are taken online.
/// Returns the loops over one chunk.
FailureOr<SmallVector<scf::ForOp>> shareColumns(scf::ParallelOp rows, ArrayRef<scf::ForOp> columns,
                                                const Sharing &sharing);

/// Cuts the last two dimensions into square tiles, in which inputs that lie across the result are
/// transposed first. The columns that it returns run along a tile's row.
FailureOr<Nest> tileTransposes(scf::ParallelOp rows, int64_t side);

/// Of rows with a single pass: cuts the last dimension into strips, and takes the pass through a
/// whole strip at a time, `together` trips at once. The columns that it returns run along a strip.
FailureOr<Nest> sweepStrips(scf::ParallelOp rows, int64_t strip, int64_t together);

struct Vectors {
  int64_t width;
  /// Whether short loops inside are unrolled, and loads with a small stride become shuffles.
  bool windows = false;
  /// Above 0: a sum of exponentials is carried in about so many lanes.
  int64_t sumWidth = 0;
};

/// Runs several trips at once: of an scf.for, or of the last dimension of an scf.parallel.
LogicalResult vectorize(Operation *loop, Vectors shape);

/// Lets each trip take up to `most` rows side by side, from equal parts of the last dimension: as
/// many as divide it, if its size is known.
void interleaveRows(scf::ParallelOp rows, int64_t most);

/// The same along the dimension where the rows read the most tables alike, so that they load those
/// only once. A table is an input of more than `cachedBytes`, such as the angles of each position.
void shareTables(scf::ParallelOp rows, int64_t most, int64_t cachedBytes);

/// These four take vectorized rows. Passes along rows prefetch the row that is so many `ahead`,
/// and a pass down columns the step.
void prefetch(scf::ParallelOp rows, int64_t ahead);
/// Loads that move forwards through a buffer of more than `cachedBytes` prefetch what lies so many
/// `bytes` further on.
void readAhead(scf::ParallelOp rows, int64_t bytes, int64_t cachedBytes);
/// Lines that lie a row apart share few sets of the cache. So the first pass down columns copies
/// them to the stack for the later ones, if they take at most so many bytes.
void keepColumns(scf::ParallelOp rows, int64_t bytes);
/// Makes the stores nontemporal that keep a buffer's alignment to `streamedBytes`.
void streamStores(scf::ParallelOp rows);
constexpr int64_t streamedBytes = 16;

/// Both make a kernel and its launch. `tileRows` trips of the last dimension but one run close
/// together, as a transposition needs. A work-item or a team takes `repeat` trips in turn.
FailureOr<gpu::GPUFuncOp> mapToTasks(scf::ParallelOp rows, int64_t threads, int64_t trips,
                                     int64_t tileRows);
FailureOr<gpu::GPUFuncOp> mapToThreads(scf::ParallelOp rows, int64_t workgroup, int64_t tileRows,
                                       int64_t repeat);

/// Lets a kernel load each element of its inputs once: for all passes along a row, and for all the
/// rows that a team takes. With `early`, loads start before the team first waits for its members.
void reuseLoads(gpu::GPUFuncOp kernel, bool early);

/// On a loop over rows that are computed by teams: their size and stride.
constexpr StringLiteral teamAttribute = "lh.team";
/// On such a loop: the workgroups that each team spans.
constexpr StringLiteral clusterSizeAttribute = "lh.cluster_size";
/// On a gpu.shuffle by index, of a value that is the same in a whole workgroup: it fetches that of
/// another workgroup of the cluster, and its width is the cluster's size.
constexpr StringLiteral clusterAttribute = "lh.across_cluster";
/// On a math.exp, whose operand is then not positive; or on an arith.maxnumf, whose second operand
/// is then no NaN, and in which the sign of zero does not matter.
constexpr StringLiteral softmaxAttribute = "lh.softmax";

void registerTransformOps(DialectRegistry &registry);

} // namespace lh::loops
