#include "payload/Contraction.h"

namespace lh::source {

static SmallVector<unsigned> loopsOf(AffineMap map) {
  SmallVector<unsigned> loops;
  for (unsigned i = 0; i < map.getNumResults(); ++i)
    loops.push_back(map.getDimPosition(i));
  return loops;
}

static bool widens(Operation &op) { return isa<arith::ExtFOp, arith::ExtSIOp>(op); }

/// Looks through ops that only permute or widen.
static Operand traceBack(Operand operand) {
  for (;;) {
    Operation *op = operand.tensor.getDefiningOp();
    if (op && (widens(*op) || isa<tensor::CastOp>(op))) {
      operand.tensor = op->getOperand(0);
      continue;
    }
    auto copy = dyn_cast_or_null<linalg::LinalgOp>(op);
    if (!copy || copy.getNumDpsInputs() != 1 || op->getNumResults() != 1 ||
        !llvm::all_of(copy.getIndexingMapsArray(),
                      [](AffineMap map) { return map.isPermutation(); }))
      return operand;
    Value yielded = copy.getBlock()->getTerminator()->getOperand(0);
    if (Operation *cast = yielded.getDefiningOp(); cast && widens(*cast))
      yielded = cast->getOperand(0);
    if (yielded != copy.getBlock()->getArgument(0))
      return operand;
    SmallVector<AffineMap> maps = copy.getIndexingMapsArray();
    operand = {op->getOperand(0), applyPermutationMap(maps[0].compose(inversePermutation(maps[1])),
                                                      ArrayRef(operand.loops))};
  }
}

Contraction::Contraction(linalg::LinalgOp op) : op(op), ranges(loopRangesOf(op)) {
  if (!op.hasPureTensorSemantics())
    refuse(op.getLoc(),
           "the contraction is on memrefs; give it as it was before bufferization, on tensors");
  for (Operation &scalar : op.getBlock()->without_terminator())
    if (!widens(scalar) && !isa<arith::MulFOp, arith::AddFOp, arith::MulIOp, arith::AddIOp>(scalar))
      refuse(op.getLoc(), "the contraction uses '", nameOf(&scalar),
             "'; it may only widen signed operands, multiply and add");
  if (llvm::is_contained(ranges, 0))
    refuse(op.getLoc(), "the contraction has a size of 0");
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  a = traceBack({op->getOperand(0), loopsOf(maps[0])});
  b = traceBack({op->getOperand(1), loopsOf(maps[1])});
  result = {op->getResult(0), loopsOf(maps[2])};

  linalg::ContractionDimensions dims = *linalg::inferContractionDims(op);
  auto inOrderOf = [&](const Operand &operand, ArrayRef<unsigned> group) {
    return llvm::filter_to_vector(operand.loops, [&](unsigned loop) {
      return ranges[loop] != 1 && llvm::is_contained(group, loop);
    });
  };
  groups = {{"batch", inOrderOf(result, dims.batch)},
            {"m", inOrderOf(result, dims.m)},
            {"n", inOrderOf(result, dims.n)},
            {"k", inOrderOf(a, dims.k)}};
  // A transposed result is the product of the transposed operands, the other way round.
  if (isTransposed(result, "m", "n")) {
    std::swap(a, b);
    std::swap(groups["m"], groups["n"]);
  }
  workload.transposeA = isTransposed(a, "m", "k");
  workload.transposeB = isTransposed(b, "k", "n");
  size_t grouped = 0;
  for (const std::string &size : sizeNames()) {
    grouped += groups[size].size();
    if (size != "batch" || !groups[size].empty())
      workload.setSize(size, unitOf(size));
    if (llvm::any_of(groups[size],
                     [&](unsigned loop) { return ShapedType::isDynamic(ranges[loop]); }))
      workload.dynamic.push_back(size);
  }
  if (grouped + llvm::count(ranges, 1) != ranges.size())
    refuse(op.getLoc(), "a loop of the contraction is none of batch, m, n and k, as where an "
                        "operand is broadcast; give each operand all its dimensions");
  workload.a = elementOf(a.tensor);
  workload.b = elementOf(b.tensor);
  // Sums are never kept in fewer than 32 bits.
  workload.out = workload.acc = accumulatorFor(elementOf(result.tensor));
}

bool Contraction::isTransposed(const Operand &operand, const char *rows,
                               const char *columns) const {
  auto actual =
      llvm::filter_to_vector(operand.loops, [&](unsigned loop) { return ranges[loop] != 1; });
  for (bool transposed : {false, true}) {
    auto wanted = groups.at("batch");
    wanted.append(groups.at(transposed ? columns : rows));
    wanted.append(groups.at(transposed ? rows : columns));
    if (llvm::equal(actual, wanted))
      return transposed;
  }
  refuse(op->getLoc(), "the ", &operand == &result ? "result's" : "operands'",
         " dimensions do not collapse to a matrix of ", rows, " and ", columns,
         ": batch must come first, and each group must lie together, in the same order in every "
         "tensor; transpose them outside the function");
}

SmallVector<int64_t> Contraction::rangesOf(const std::string &size) const {
  return llvm::map_to_vector(groups.at(size), [&](unsigned loop) { return ranges[loop]; });
}

Operand Contraction::resultAlong(const std::vector<std::string> &sizes) const {
  Operand part;
  for (const std::string &size : sizes)
    part.loops.append(groups.at(size));
  return part;
}

int64_t Contraction::unitOf(const std::string &size) const {
  double unit = 1;
  for (unsigned loop : groups.at(size))
    unit *= ShapedType::isDynamic(ranges[loop]) ? 1 : ranges[loop];
  if (unit > 0x1p40)
    refuse(op->getLoc(), size, " is past the limit of 2^40");
  return static_cast<int64_t>(unit);
}

std::vector<std::string> Contraction::shapeOf(const Operand &operand) const {
  // The first dynamic loop of a group takes all that is dynamic in it.
  std::map<unsigned, std::string> formulas;
  for (const auto &[size, loops] : groups)
    if (const auto *first = llvm::find_if(
            loops, [&](unsigned loop) { return ShapedType::isDynamic(ranges[loop]); });
        first != loops.end())
      formulas[*first] = unitOf(size) == 1 ? size : cat(size, " / ", unitOf(size));
  std::vector<std::string> shape;
  for (unsigned loop : operand.loops)
    shape.push_back(formulas.contains(loop) ? formulas[loop]
                                            : cat(std::max<int64_t>(ranges[loop], 1)));
  return shape;
}

} // namespace lh::source
