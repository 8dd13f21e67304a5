// What keeps a CPU's memory busy: prefetches, and stores that pass the caches by.
#include "passes/Int.h"
#include "passes/loops/Lanes.h"
#include "passes/loops/Slices.h"
#include "passes/loops/Steps.h"

namespace lh::loops {
namespace {

/// The loops directly over the columns that move vectors.
SmallVector<scf::ForOp> vectorPassesOf(scf::ParallelOp rows) {
  return llvm::filter_to_vector(collect<scf::ForOp>(rows), [](scf::ForOp loop) {
    return !isa<scf::ForOp>(loop->getParentOp()) && !loop.getOps<vector::LoadOp>().empty();
  });
}

/// The loads from memory that move with both the row and the column; one for each buffer.
SmallVector<Access> streamsOf(scf::ParallelOp rows, ArrayRef<scf::ForOp> passes) {
  SmallVector<Access> streams;
  DenseSet<Value> seen;
  for (scf::ForOp pass : passes)
    for (vector::LoadOp load : pass.getOps<vector::LoadOp>())
      if (std::optional<Access> access = Access::of(load);
          access && !access->isLocal() && dependsOn(access->offset, pass.getInductionVar()) &&
          dependsOn(access->offset, rows.getInductionVars().back()) &&
          seen.insert(access->memory).second)
        streams.push_back(*access);
  return streams;
}

/// Whether its offset can be computed for any row and column, without touching memory.
bool isRegular(const Access &stream, scf::ParallelOp rows) {
  return llvm::none_of(collect<Operation *>(rows), [&](Operation *op) {
    return !isPure(op) && llvm::any_of(op->getResults(), [&](Value result) {
      return dependsOn(stream.offset, result);
    });
  });
}

scf::ForOp passOf(const Access &stream) { return cast<scf::ForOp>(stream.op->getParentOp()); }

void prefetchAt(ImplicitLocOpBuilder &b, const Access &stream, scf::ParallelOp rows, Value row,
                Value column, int64_t bytes) {
  IRMapping mapping;
  mapping.map(rows.getInductionVars().back(), row);
  mapping.map(passOf(stream).getInductionVar(), column);
  prefetchLines(b, stream, recompute(b, stream.offset, mapping, rows), bytes);
}

int64_t workOf(scf::ForOp pass) {
  // A function takes about as long as so many plain ops.
  constexpr int64_t functionWork = 12;
  int64_t work = 0;
  for (Operation &op : *pass.getBody())
    if (llvm::any_of(op.getResultTypes(), llvm::IsaPred<VectorType>))
      work += op.getDialect()->getNamespace() == "math" ? functionWork : 1;
  return work;
}

/// The busiest later pass down the columns fetches the columns beside them.
void prefetchNextColumns(scf::ParallelOp rows, ArrayRef<scf::ForOp> passes, const Access &stream) {
  scf::ForOp first = passOf(stream), busiest = first;
  for (scf::ForOp pass : passes)
    if (pass->getBlock() == first->getBlock() && pass.getUpperBound() == first.getUpperBound() &&
        workOf(pass) > workOf(busiest))
      busiest = pass;
  if (!first->isBeforeInBlock(busiest))
    return;
  auto b = ImplicitLocOpBuilder::atBlockBegin(busiest.getLoc(), busiest.getBody());
  prefetchAt(b, stream, rows, Int{&b, rows.getInductionVars().back()} + rows.getStep().back(),
             busiest.getInductionVar(), stream.bytes());
}

/// Each pass fetches a part of a later row, in proportion to its work.
void prefetchRows(scf::ParallelOp rows, ArrayRef<scf::ForOp> passes, ArrayRef<Access> streams,
                  int64_t ahead) {
  constexpr int64_t parts = 16;
  SmallVector<int64_t> workBefore = {0};
  for (scf::ForOp pass : passes)
    workBefore.push_back(workBefore.back() + workOf(pass));
  for (size_t i = 0; i < passes.size(); ++i) {
    scf::ForOp pass = passes[i];
    int64_t first = parts * workBefore[i] / workBefore.back(),
            count = parts * workBefore[i + 1] / workBefore.back() - first;
    auto b = ImplicitLocOpBuilder::atBlockBegin(pass.getLoc(), pass.getBody());
    Int row = Int{&b, rows.getInductionVars().back()} + ahead;
    // Past the end of a buffer, each prefetch would walk the page tables again.
    if (rows.getNumLoops() == 1)
      row = row.min(indexOf(b, rows.getUpperBound().back()) - 1);
    Int column = (indexOf(b, pass.getUpperBound()) * first +
                  (Int{&b, pass.getInductionVar()} * count).value) /
                 parts;
    for (const Access &stream : streams)
      prefetchAt(b, stream, rows, row, column, ceilDiv(stream.bytes() * count, parts));
  }
}

} // namespace

void prefetch(scf::ParallelOp rows, int64_t ahead) {
  SmallVector<scf::ForOp> passes = vectorPassesOf(rows);
  SmallVector<Access> along;
  for (const Access &stream : streamsOf(rows, passes)) {
    scf::ForOp pass = passOf(stream);
    if (!isRegular(stream, rows))
      continue;
    if (stepAlong(stream.offset, pass.getInductionVar()) == 1) {
      along.push_back(stream);
      continue;
    }
    // Down a column the lines lie apart, and the hardware does not foresee them.
    ImplicitLocOpBuilder b(pass.getLoc(), stream.op);
    prefetchAt(b, stream, rows, rows.getInductionVars().back(),
               Int{&b, pass.getInductionVar()} + ahead, stream.bytes());
    prefetchNextColumns(rows, passes, stream);
  }
  // A single pass leaves no time in which the memory idles.
  if (passes.size() > 1 && !along.empty())
    prefetchRows(rows, passes, along, ahead);
}

void keepColumns(scf::ParallelOp rows, int64_t bytes) {
  SmallVector<scf::ForOp> passes = vectorPassesOf(rows);
  for (const Access &stream : streamsOf(rows, passes)) {
    scf::ForOp first = passOf(stream);
    SmallVector<vector::LoadOp> repeats;
    for (scf::ForOp pass : passes)
      for (vector::LoadOp load : pass.getOps<vector::LoadOp>())
        if (pass != first && pass->getBlock() == first->getBlock() &&
            pass.getUpperBound() == first.getUpperBound() && load.getType() == stream.type &&
            Likeness(first, pass).holds(stream.op->getResult(0), load))
          repeats.push_back(load);
    int64_t trips = getConstantIntValue(first.getUpperBound()).value_or(0);
    if (repeats.empty() || trips == 0 || trips * stream.bytes() > bytes ||
        !isOneInteger(first.getStep()))
      continue;
    bytes -= trips * stream.bytes();

    auto type = cast<VectorType>(stream.type);
    ImplicitLocOpBuilder b(first.getLoc(), first);
    Value kept = memref::AllocaOp::create(
        b, MemRefType::get(trips * type.getNumElements(), type.getElementType()));
    auto offsetAfter = [&](Operation *load) -> Value {
      b.setInsertionPointAfter(load);
      Value trip = cast<scf::ForOp>(load->getParentOp()).getInductionVar();
      return Int{&b, trip} * type.getNumElements();
    };
    vector::StoreOp::create(b, stream.op->getResult(0), kept, offsetAfter(stream.op));
    for (vector::LoadOp load : repeats) {
      load.replaceAllUsesWith(vector::LoadOp::create(b, type, kept, offsetAfter(load)).getResult());
      load.erase();
    }
  }
}

void streamStores(scf::ParallelOp rows) {
  for (const Access &access : accessesIn(rows))
    if (auto store = dyn_cast<vector::StoreOp>(access.op);
        store && !access.isLocal() && access.bytes() % streamedBytes == 0 &&
        knownMultipleOf(access.offset) * access.elementBytes() % streamedBytes == 0)
      store.setNontemporal(true);
}

} // namespace lh::loops
