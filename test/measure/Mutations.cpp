#include "measure/Mutations.h"

#include "payload/Source.h"
#include "payload/reference/Steps.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh::testing {
namespace {

/// Each returns whether it applies to the op.
using Mutation = bool (*)(Operation *, Random &);

/// The generic yields `instead` where that loop is at that step.
void yieldAt(linalg::GenericOp op, unsigned loop, int64_t step, Value instead) {
  Operation *yield = op.getBody()->getTerminator();
  ImplicitLocOpBuilder b(op.getLoc(), yield);
  Value here = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, linalg::IndexOp::create(b, loop),
                                     indexConstant(b, step));
  if (!instead)
    instead = zeroOf(b, yield->getOperand(0).getType());
  yield->setOperand(0, arith::SelectOp::create(b, here, instead, yield->getOperand(0)));
}

bool dropStep(Operation *op, Random &random) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || generic.getNumReductionLoops() == 0)
    return false;
  SmallVector<unsigned> loops;
  generic.getReductionDims(loops);
  unsigned loop = loops[loops.size() > 1 ? random.below(loops.size()) : 0];
  yieldAt(generic, loop, static_cast<int64_t>(random.below(generic.getStaticLoopRanges()[loop])),
          generic.getRegionOutputArgs().front());
  return true;
}

/// The last row, column or step is left out.
bool missEdge(Operation *op, Random &random) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return false;
  unsigned loop = random.below(generic.getNumLoops());
  bool reduces = generic.getIteratorTypesArray()[loop] == utils::IteratorType::reduction;
  yieldAt(generic, loop, generic.getStaticLoopRanges()[loop] - 1,
          reduces ? generic.getRegionOutputArgs().front() : Value());
  return true;
}

bool swapOp(Operation *op, Random &) {
  static const std::map<std::string, std::string> swaps = {
      {"arith.addf", "arith.subf"}, {"arith.subf", "arith.addf"},
      {"arith.mulf", "arith.addf"}, {"arith.divf", "arith.mulf"},
      {"arith.negf", "math.absf"},  {"arith.maximumf", "arith.minimumf"},
      {"math.exp", "math.exp2"},    {"math.tanh", "math.erf"},
      {"math.erf", "math.tanh"},    {"math.rsqrt", "math.sqrt"}};
  auto swap = swaps.find(payload::nameOf(op));
  if (swap == swaps.end())
    return false;
  op->getContext()->getOrLoadDialect("math");
  OpBuilder b(op);
  op->replaceAllUsesWith(b.create(op->getLoc(), b.getStringAttr(swap->second), op->getOperands(),
                                  op->getResultTypes()));
  op->erase();
  return true;
}

/// By a quarter.
bool changeConstant(Operation *op, Random &) {
  auto constant = dyn_cast<arith::ConstantFloatOp>(op);
  if (!constant)
    return false;
  double value = constant.value().convertToDouble();
  constant.setValueAttr(FloatAttr::get(constant.getType(), value == 0 ? 0.25 : 1.25 * value));
  return true;
}

/// A tile of 4 x 4 holds what the one above it should.
bool leaveTileStale(Operation *op, Random &random) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || generic.getNumParallelLoops() < 2)
    return false;
  Value result = op->getResult(0);
  ArrayRef<int64_t> shape = cast<ShapedType>(result.getType()).getShape();
  int64_t rows = shape[shape.size() - 2], columns = shape.back();
  if (rows < 8 || columns < 4)
    return false;
  auto top = static_cast<int64_t>(random.below(rows - 7));
  auto left = static_cast<int64_t>(random.below(columns - 3));
  SmallVector<OpOperand *> uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  ImplicitLocOpBuilder b(op->getLoc(), op->getNextNode());
  auto endingIn = [&](int64_t before, int64_t x, int64_t y) {
    SmallVector<int64_t> numbers(shape.size() - 2, before);
    numbers.append({x, y});
    return getAsIndexOpFoldResult(b.getContext(), numbers);
  };
  SmallVector<OpFoldResult> sizes = endingIn(1, 4, 4), steps = endingIn(1, 1, 1);
  Value tile = tensor::ExtractSliceOp::create(b, result, endingIn(0, top, left), sizes, steps);
  Value stale =
      tensor::InsertSliceOp::create(b, tile, result, endingIn(0, top + 4, left), sizes, steps);
  for (OpOperand *use : uses)
    use->set(stale);
  return true;
}

void leaveAlone(Operation *op) {
  op->setLoc(NameLoc::get(StringAttr::get(op->getContext(), "neutral"), op->getLoc()));
}

/// The maximum of a softmax, and its subtraction.
void leaveShiftAlone(linalg::GenericOp maximum) {
  maximum->walk(leaveAlone);
  for (OpOperand &use : maximum->getUses())
    for (Operation *user :
         cast<linalg::LinalgOp>(use.getOwner()).getMatchingBlockArgument(&use).getUsers())
      leaveAlone(user);
}

} // namespace

void spellOut(Operation *function) {
  for (const char *dialect : {"affine", "linalg", "math", "tensor"})
    function->getContext()->getOrLoadDialect(dialect);
  payload::reference::generalize(cast<func::FuncOp>(function));
  payload::reference::markShifts(cast<func::FuncOp>(function));
  function->walk([](Operation *op) {
    if (op->removeAttr(payload::reference::anyShift))
      leaveShiftAlone(op->getParentOfType<linalg::GenericOp>());
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (generic && llvm::none_of(generic.getInputs().getTypes(), llvm::IsaPred<ShapedType>))
      leaveAlone(op);
    // Where the last group ends is known, so a count of the groups before a row may leave it out.
    if (generic && generic.getNumReductionLoops() > 0 &&
        getElementTypeOrSelf(op->getResult(0)).isInteger())
      leaveAlone(op);
    // An infinity stays one when it is made a quarter larger.
    auto constant = dyn_cast<arith::ConstantFloatOp>(op);
    if (constant && !constant.value().isFinite())
      leaveAlone(op);
  });
}

std::string spoil(Operation *function, Random &random) {
  const std::vector<std::pair<std::string, Mutation>> mutations = {
      {"a dropped step", dropStep},
      {"a wrong edge", missEdge},
      {"a swapped op", swapOp},
      {"a wrong constant", changeConstant},
      {"a stale tile", leaveTileStale}};
  SmallVector<Operation *> ops = collect<Operation *>(function);
  while (true) {
    const auto &[name, mutation] = mutations[random.below(mutations.size())];
    for (size_t attempt = 0; attempt < 4 * ops.size(); ++attempt) {
      Operation *op = ops[random.below(ops.size())];
      std::string what =
          cat(name, " in ", payload::nameOf(op), " at line ", payload::placeOf(op->getLoc()).line);
      if (!isa<NameLoc>(op->getLoc()) && mutation(op, random))
        return what;
    }
  }
}

} // namespace lh::testing
