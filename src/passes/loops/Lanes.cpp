#include "passes/loops/Lanes.h"

#include "passes/Int.h"
#include "passes/loops/Slices.h"

#include <numeric>

namespace lh::loops {

/// Up to so many lanes, an op with regions is written out for each; above, it runs in a loop.
constexpr int64_t fewLanes = 8;

static int64_t multipleOf(Value integer, int depth) {
  constexpr int64_t most = 1 << 20;
  if (std::optional<int64_t> constant = getConstantIntValue(integer))
    return powerOfTwoIn(*constant, most);
  constexpr int deepEnough = 16;
  if (depth == deepEnough)
    return 1;
  auto of = [&](Value value) { return multipleOf(value, depth + 1); };
  Operation *op = integer.getDefiningOp();
  if (isa_and_nonnull<arith::MulIOp>(op))
    return std::min(of(op->getOperand(0)) * of(op->getOperand(1)), most);
  if (isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::RemUIOp>(op))
    return std::min(of(op->getOperand(0)), of(op->getOperand(1)));
  if (auto loop = scf::getForInductionVarOwner(integer))
    return std::min(of(loop.getLowerBound()), of(loop.getStep()));
  if (auto loop = scf::getParallelForInductionVarOwner(integer)) {
    unsigned number = cast<BlockArgument>(integer).getArgNumber();
    return std::min(of(loop.getLowerBound()[number]), of(loop.getStep()[number]));
  }
  return 1;
}

int64_t knownMultipleOf(Value integer) { return multipleOf(integer, 0); }

Lanes::Lanes(ImplicitLocOpBuilder &b, int64_t width, Value index, Value first, bool windows)
    : b(b), width(width), windows(windows) {
  values[index] = {first, 1};
}

Lanes::Form Lanes::formOf(Value original) const {
  return values.contains(original) ? values.at(original) : Form{original};
}

Value Lanes::vectorOf(Value original) {
  Form form = formOf(original);
  return form.isVector() ? form.value : spread(form);
}

Value Lanes::spread(Form form) {
  auto type = cast<VectorType>(vectorType(form.value.getType()));
  Value same = vector::BroadcastOp::create(b, type, form.value);
  if (form.isUniform())
    return same;
  SmallVector<Attribute> steps;
  for (int64_t lane = 0; lane < width; ++lane)
    steps.push_back(b.getIntegerAttr(form.value.getType(), lane * form.step));
  return arith::AddIOp::create(b, same,
                               arith::ConstantOp::create(b, DenseElementsAttr::get(type, steps)));
}

Value Lanes::laneOf(Value original, OpFoldResult lane) {
  Form form = formOf(original);
  if (inAllLanes.contains(original)) { // so that the vector of these tests is not needed
    IRMapping mapping;
    for (Value operand : original.getDefiningOp()->getOperands())
      mapping.map(operand, laneOf(operand, lane));
    return b.clone(*original.getDefiningOp(), mapping)->getResult(0);
  }
  if (form.isVector())
    return b.createOrFold<vector::ExtractOp>(form.value, lane);
  if (form.isUniform())
    return form.value;
  return indexOf(b, lane).as(original.getType()) * form.step + form.value;
}

void Lanes::setVectors(ValueRange scalars, ValueRange vectors) {
  for (auto [scalar, vector] : llvm::zip_equal(scalars, vectors))
    setVector(scalar, vector);
}

SmallVector<Value> Lanes::copy(Block &block) {
  for (Operation &op : block.without_terminator())
    copy(op);
  return llvm::map_to_vector(block.getTerminator()->getOperands(),
                             [&](Value value) { return vectorOf(value); });
}

/// For the first lane.
void Lanes::copyOnce(Operation &op, int64_t step) {
  IRMapping mapping;
  for (Value input : inputsOf(op))
    mapping.map(input, formOf(input).value);
  for (auto [result, copied] : llvm::zip(op.getResults(), b.clone(op, mapping)->getResults()))
    values[result] = {copied, step};
}

bool Lanes::staysWithin(Form form, Value boundary) const {
  auto room = static_cast<int64_t>(llvm::PowerOf2Ceil(width));
  return form.counts() && formOf(boundary).isUniform() && knownMultipleOf(form.value) >= room &&
         knownMultipleOf(formOf(boundary).value) >= room;
}

/// Where the result of an op on integers also grows by the same from lane to lane.
std::optional<int64_t> Lanes::stepOf(Operation &op) const {
  if (op.getNumResults() != 1 || op.getNumOperands() == 0 ||
      llvm::any_of(op.getOperands(), [&](Value operand) { return formOf(operand).isVector(); }))
    return std::nullopt;
  Form x = formOf(op.getOperand(0)), y = formOf(op.getOperands().back());
  if (isa<arith::IndexCastOp>(op) &&
      (op.getResult(0).getType().isIndex() || op.getResult(0).getType().isInteger(64)))
    return x.step;
  if (isa<arith::AddIOp>(op))
    return x.step + y.step;
  if (isa<arith::SubIOp>(op))
    return x.step - y.step;
  if (isa<arith::MulIOp>(op)) {
    std::optional<int64_t> factor = getConstantIntValue(x.isUniform() ? x.value : y.value);
    constexpr int64_t safe = 1 << 24;
    if (factor && (x.isUniform() || y.isUniform()) && std::abs(*factor) < safe &&
        std::abs(x.step + y.step) < safe)
      return (x.step + y.step) * *factor;
  }
  auto compare = dyn_cast<arith::CmpIOp>(op);
  using enum arith::CmpIPredicate;
  bool splitsAtBoundary =
      compare && llvm::is_contained({ult, uge, slt, sge}, compare.getPredicate());
  if ((splitsAtBoundary || isa<arith::DivUIOp, arith::RemUIOp>(op)) &&
      staysWithin(x, op.getOperand(1)))
    return isa<arith::RemUIOp>(op) ? 1 : 0;
  return std::nullopt;
}

/// Whole vectors cover the span from the first lane's element to the last one's, and no more.
Value Lanes::loadStrided(Value memory, Form offset) {
  auto type = cast<VectorType>(vectorType(getElementTypeOrSelf(memory)));
  int64_t span = (width - 1) * offset.step + 1;
  Value gathered = zeroOf(b, type);
  for (int64_t done = 0; done < span; done += width) {
    int64_t start = std::min(done, span - width);
    Value part = vector::LoadOp::create(b, type, memory, (Int{&b, offset.value} + start).value);
    SmallVector<int64_t> mask;
    for (int64_t lane = 0; lane < width; ++lane) {
      int64_t element = lane * offset.step;
      mask.push_back(element >= done && element < start + width ? width + element - start : lane);
    }
    gathered = vector::ShuffleOp::create(b, gathered, part, mask);
  }
  return gathered;
}

/// A load or a store of neighbours.
bool Lanes::copyAccess(Operation &op) {
  if (!isa<memref::LoadOp, memref::StoreOp>(op))
    return false;
  bool stores = isa<memref::StoreOp>(op);
  Form memory = formOf(op.getOperand(stores)), offset = formOf(op.getOperands().back());
  if (cast<MemRefType>(memory.value.getType()).getRank() != 1)
    return false;
  if (windows && !stores && offset.step > 1 && offset.step <= smallStride) {
    setVector(op.getResult(0), loadStrided(memory.value, offset));
    return true;
  }
  if (!offset.counts())
    return false;
  if (stores)
    vector::StoreOp::create(b, vectorOf(op.getOperand(0)), memory.value, offset.value);
  else
    setVector(op.getResult(0),
              vector::LoadOp::create(b, cast<VectorType>(vectorType(op.getResult(0).getType())),
                                     memory.value, offset.value));
  return true;
}

/// With those of the loops inside it. Nothing unless all are constants.
static std::optional<int64_t> totalTripsOf(scf::ForOp loop) {
  int64_t total = 1;
  for (scf::ForOp each : collect<scf::ForOp>(loop)) {
    std::optional<int64_t> end = getConstantIntValue(each.getUpperBound());
    if (!end || !isZeroInteger(each.getLowerBound()) || !isOneInteger(each.getStep()) ||
        llvm::MulOverflow(total, *end, total))
      return std::nullopt;
  }
  return total;
}

void Lanes::unrollLoop(scf::ForOp loop) {
  auto carried =
      llvm::map_to_vector(loop.getInitArgs(), [&](Value value) { return vectorOf(value); });
  Value index = loop.getInductionVar();
  for (int64_t trip = 0; trip < getConstantIntValue(loop.getUpperBound()); ++trip) {
    values[index] = {Int{&b, index}.like(trip)};
    setVectors(loop.getRegionIterArgs(), carried);
    carried = copy(*loop.getBody());
  }
  setVectors(loop.getResults(), carried);
}

void Lanes::copyLoop(scf::ForOp loop) {
  constexpr int64_t smallWindow = 25, mostOps = 1024;
  if (std::optional<int64_t> trips = totalTripsOf(loop);
      windows && trips > 0 && trips <= smallWindow &&
      *trips * std::ssize(collect<Operation *>(loop)) <= mostOps) {
    unrollLoop(loop);
    return;
  }
  auto start =
      llvm::map_to_vector(loop.getInitArgs(), [&](Value value) { return vectorOf(value); });
  auto wide =
      scf::ForOp::create(b, formOf(loop.getLowerBound()).value, formOf(loop.getUpperBound()).value,
                         formOf(loop.getStep()).value, start, [](auto &&...) {});
  wide.setUnsignedCmp(loop.getUnsignedCmp());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(wide.getBody());
  values[loop.getInductionVar()] = {wide.getInductionVar()};
  setVectors(loop.getRegionIterArgs(), wide.getRegionIterArgs());
  scf::YieldOp::create(b, copy(*loop.getBody()));
  setVectors(loop.getResults(), wide.getResults());
}

SmallVector<Value> Lanes::branchOn(Value condition, TypeRange scalars,
                                   function_ref<SmallVector<Value>()> first,
                                   function_ref<SmallVector<Value>()> second) {
  auto types = llvm::map_to_vector(scalars, [&](Type scalar) { return vectorType(scalar); });
  auto branch =
      scf::IfOp::create(b, types, condition, /*addThenBlock=*/true, /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(b);
  for (auto [block, build] : {std::pair{branch.thenBlock(), first}, {branch.elseBlock(), second}}) {
    b.setInsertionPointToStart(block);
    scf::YieldOp::create(b, build());
  }
  return branch.getResults();
}

/// Null unless the branch chooses between one element of a buffer and a padding.
static memref::LoadOp paddedLoadOf(scf::IfOp branch) {
  auto loads = llvm::to_vector(branch.thenBlock()->getOps<memref::LoadOp>());
  if (loads.size() != 1 || branch.getNumResults() != 1 ||
      !llvm::hasSingleElement(*branch.elseBlock()) ||
      !llvm::all_of(branch.thenBlock()->without_terminator(),
                    [&](Operation &op) { return &op == loads[0] || isPure(&op); }))
    return nullptr;
  return loads[0];
}

SmallVector<Value> Lanes::copyElse(scf::IfOp branch) {
  return branch.elseBlock() ? copy(*branch.elseBlock()) : SmallVector<Value>();
}

/// For when some lane does not take the first side.
SmallVector<Value> Lanes::copyUnlessAll(scf::IfOp branch) {
  Value any =
      vector::ReductionOp::create(b, vector::CombiningKind::OR, vectorOf(branch.getCondition()));
  return branchOn(
      any, branch.getResultTypes(), [&] { return copyForEachLane(*branch); },
      [&] { return copyElse(branch); });
}

/// Lanes that lie in the padding may read what is next to the row, as long as that is in the
/// buffer.
SmallVector<Value> Lanes::copyAtEdge(scf::IfOp branch) {
  memref::LoadOp load = paddedLoadOf(branch);
  if (!load || !load.getMemRefType().hasStaticShape() || load.getIndices().size() != 1)
    return copyUnlessAll(branch);
  Block &inside = *branch.thenBlock();
  for (Operation &op : llvm::make_range(inside.begin(), load->getIterator()))
    copy(op);
  Value offset = load.getIndices()[0];
  if (formOf(offset).isVector())
    return copyUnlessAll(branch);
  auto isInBuffer = [&](int64_t lane) {
    return Int{&b, laneOf(offset, b.getIndexAttr(lane))}.below(
        load.getMemRefType().getNumElements());
  };
  Value inFirst = isInBuffer(0);
  auto blend = [&]() -> SmallVector<Value> {
    Value read = copy(inside)[0], padding = copy(*branch.elseBlock())[0];
    return {arith::SelectOp::create(b, vectorOf(branch.getCondition()), read, padding)};
  };
  return branchOn(arith::AndIOp::create(b, inFirst, isInBuffer(width - 1)), branch.getResultTypes(),
                  blend, [&] { return copyForEachLane(*branch); });
}

void Lanes::copyBranch(scf::IfOp branch) {
  auto first = [&] { return copy(*branch.thenBlock()); };
  auto second = [&] { return copyElse(branch); };
  TypeRange types = branch.getResultTypes();
  Form condition = formOf(branch.getCondition());
  Value inAll = condition.isUniform() ? condition.value : inAllLanes.lookup(branch.getCondition());
  if (windows && inAll && paddedLoadOf(branch))
    insideTests.insert(inAll);
  if (condition.isUniform())
    return setVectors(branch.getResults(), branchOn(inAll, types, first, second));
  if (inAll)
    return setVectors(branch.getResults(),
                      branchOn(inAll, types, first, [&] { return copyAtEdge(branch); }));
  if (width <= fewLanes)
    return setVectors(branch.getResults(), copyForEachLane(*branch));

  // Away from an edge, all lanes take the same side.
  Value all = vector::ReductionOp::create(b, vector::CombiningKind::AND, condition.value);
  setVectors(branch.getResults(),
             branchOn(all, types, first, [&] { return copyUnlessAll(branch); }));
}

SmallVector<Value> Lanes::copyForEachLane(Operation &op) {
  auto copyFor = [&](OpFoldResult lane, ValueRange before) {
    IRMapping mapping;
    for (Value input : inputsOf(op))
      mapping.map(input, laneOf(input, lane));
    SmallVector<Value> after;
    for (auto [scalar, vector] : llvm::zip(b.clone(op, mapping)->getResults(), before))
      after.push_back(vector::InsertOp::create(b, scalar, vector, lane));
    return after;
  };
  auto vectors = llvm::map_to_vector(op.getResultTypes(),
                                     [&](Type type) { return zeroOf(b, vectorType(type)); });
  if (op.getNumRegions() == 0 || width <= fewLanes) {
    for (int64_t lane = 0; lane < width; ++lane)
      vectors = copyFor(b.getIndexAttr(lane), vectors);
    return vectors;
  }
  auto loop = scf::ForOp::create(b, indexConstant(b, 0), indexConstant(b, width),
                                 indexConstant(b, 1), vectors, [](auto &&...) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b, copyFor(loop.getInductionVar(), loop.getRegionIterArgs()));
  return loop.getResults();
}

/// The first lane is cut to 32 bits before the others count on from it, which wraps as they would.
Value Lanes::castToWords(Value index) {
  Form form = formOf(index);
  return spread({arith::IndexCastOp::create(b, b.getI32Type(), form.value), form.step});
}

/// An index that grows evenly is below a bound in all lanes if it is in the first and the last.
void Lanes::noteRange(Operation &op) {
  if (!isa<arith::CmpIOp, arith::AndIOp>(op))
    return;
  Value x = op.getOperand(0), y = op.getOperand(1);
  auto inAll = [&](Value test) {
    return formOf(test).isUniform() ? formOf(test).value : inAllLanes.lookup(test);
  };
  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    if (compare.getPredicate() != arith::CmpIPredicate::ult || !x.getType().isIndex() ||
        formOf(x).isVector() || !formOf(y).isUniform())
      return;
    auto holdsIn = [&](int64_t lane) {
      return Int{&b, laneOf(x, b.getIndexAttr(lane))}.below(formOf(y).value);
    };
    Value inFirst = holdsIn(0);
    inAllLanes[compare] = arith::AndIOp::create(b, inFirst, holdsIn(width - 1));
  } else if (x.getType().isInteger(1) && inAll(x) && inAll(y)) {
    Value both = arith::AndIOp::create(b, inAll(x), inAll(y));
    inAllLanes[op.getResult(0)] = both;
  }
}

void Lanes::copy(Operation &op) {
  for (Value result : op.getResults())
    inAllLanes.erase(result); // an unrolled loop copies an op several times
  auto isUniform = [&](Value value) { return formOf(value).isUniform(); };
  if (llvm::all_of(inputsOf(op), isUniform))
    return copyOnce(op, 0);
  if (std::optional<int64_t> step = stepOf(op))
    return copyOnce(op, *step);
  if (copyAccess(op))
    return;
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return copyBranch(branch);
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && llvm::all_of(op.getOperands().take_front(3), isUniform))
    return copyLoop(loop);
  if (!op.hasTrait<OpTrait::Vectorizable>())
    return setVectors(op.getResults(), copyForEachLane(op));

  if (isa<arith::IndexCastOp>(op) && op.getResult(0).getType().isInteger(32) &&
      formOf(op.getOperand(0)).counts()) {
    setVector(op.getResult(0), castToWords(op.getOperand(0)));
    return;
  }
  if (windows)
    noteRange(op);
  IRMapping mapping;
  for (Value operand : op.getOperands())
    mapping.map(operand, vectorOf(operand));
  Operation *wide = b.clone(op, mapping);
  for (Value result : wide->getResults())
    result.setType(vectorType(result.getType()));
  setVectors(op.getResults(), wide->getResults());
}

} // namespace lh::loops
