#include "targets/cuda/WeightParameters.h"

namespace lh::cuda {

/// How many elements of a row one access to memory brings.
static int64_t sectorOf(Value matrix) {
  constexpr int64_t sectorBits = 256;
  return sectorBits / cast<MemRefType>(matrix.getType()).getElementTypeBitWidth();
}

static int64_t columnsOf(Value matrix) { return cast<MemRefType>(matrix.getType()).getDimSize(1); }

WeightParameters::WeightParameters(const Instructions &emit, const Quantized &view, Int row,
                                   Int first, int64_t depth, int64_t run)
    : emit(emit), view(view), depth(depth), run(run) {
  int64_t last = cast<ShapedType>(view.codes.getType()).getDimSize(0) - 1;
  for (int64_t half : {0, 1})
    rows[half] = emit.kept((row + 8 * half).min(last)).as(emit.b.getIndexType());
  Block &entry = row.value.getParentRegion()->getParentOfType<gpu::GPUFuncOp>().front();
  for (Value value : loadStep(first))
    coming.emplace_back(emit.b, entry, value);
  for (Value matrix : view.parameters)
    prefetch(matrix, first);
}

WeightParameters::OfRun WeightParameters::load(Int k) const {
  OfRun values;
  for (auto [row, own] : llvm::zip(rows, values))
    for (Value matrix : view.parameters) {
      Int group = (k / view.groupOf(matrix)).min(columnsOf(matrix) - 1);
      own.push_back(memref::LoadOp::create(emit.b, matrix, ValueRange{row, group}));
    }
  return values;
}

Values WeightParameters::loadStep(Int k) const {
  Values all;
  for (int64_t within = 0; within < depth; within += run)
    for (const Values &own : load(k + within))
      llvm::append_range(all, own);
  return all;
}

/// The four lanes that share a row each ask for one of its next sectors.
void WeightParameters::prefetch(Value matrix, Int k) const {
  int64_t sector = sectorOf(matrix);
  if (columnsOf(matrix) <= sector)
    return;
  Int later =
      ((emit.lane() % 4 + 1) * sector).as(emit.b.getIndexType()) + (k / view.groupOf(matrix)).value;
  for (Int row : rows)
    memref::PrefetchOp::create(emit.b, matrix, ValueRange{row, later.min(columnsOf(matrix) - 1)},
                               /*isWrite=*/false, /*localityHint=*/3, /*isDataCache=*/true);
}

SmallVector<WeightParameters::OfRun> WeightParameters::take(Int k) const {
  SmallVector<OfRun> runs(depth / run);
  const Variable *next = coming.begin();
  for (OfRun &ofRun : runs)
    for (Values &own : ofRun)
      while (own.size() < view.parameters.size())
        own.push_back(next++->get());

  for (auto [variable, value] : llvm::zip(coming, loadStep(k + depth)))
    variable.set(value);
  // A prefetch takes the path to shared memory for many cycles, so it comes once in two sectors.
  for (Value matrix : view.parameters)
    if (int64_t sector = sectorOf(matrix); columnsOf(matrix) > 4 * sector)
      emitIf(emit.b, (k % (2 * sector * view.groupOf(matrix))).below(depth),
             [&] { prefetch(matrix, k); });
  return runs;
}

} // namespace lh::cuda
