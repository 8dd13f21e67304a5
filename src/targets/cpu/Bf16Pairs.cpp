// To widen a vector of bf16 takes a shuffle and a shift for each register, and to narrow it takes
// more. But its words are nearly two vectors of f32 as they are: the odd elements lie in the upper
// halves, and the even ones a shift away. An elementwise op does not mind the order of the lanes,
// so a kernel can hold all its vectors with the even elements first.

#include "passes/maths/Number.h"
#include "targets/cpu/Passes.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::cpu {
namespace {

using maths::Number;

constexpr uint32_t upperHalf = 0xFFFF0000;

int64_t lengthOf(Value vector) { return cast<VectorType>(vector.getType()).getNumElements(); }

bool keepsLanes(Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isa<SplatElementsAttr>(constant.getValue());
  if (auto broadcast = dyn_cast<vector::BroadcastOp>(op))
    return !isa<VectorType>(broadcast.getSourceType());
  return op->hasTrait<OpTrait::Elementwise>() || isa<scf::SCFDialect>(op->getDialect());
}

/// Whether a NaN in it has zeros in its lower half, so that rounding cannot make it a number. A NaN
/// that x86 computes has an operand's bits, or none but the quiet one.
bool hasOnlyShortNaNs(Value value, DenseSet<Value> &seen) {
  Operation *op = value.getDefiningOp();
  auto holds = [&](Value each) { return hasOnlyShortNaNs(each, seen); };
  if (!seen.insert(value).second || !isa<FloatType>(getElementTypeOrSelf(value)) ||
      getElementTypeOrSelf(value).isBF16())
    return true;
  if (APFloat number(0.0); matchPattern(value, m_ConstantFloat(&number)))
    return !number.isNaN();
  if (auto loop = dyn_cast<scf::ForOp>(op ? op : value.getParentBlock()->getParentOp())) {
    BlockArgument carried =
        op ? loop.getTiedLoopRegionIterArg(loop.getTiedLoopInit(cast<OpResult>(value)))
           : cast<BlockArgument>(value);
    return holds(loop.getTiedLoopInit(carried)->get()) &&
           holds(loop.getTiedLoopYieldedValue(carried)->get());
  }
  if (auto branch = dyn_cast_or_null<scf::IfOp>(op)) {
    unsigned number = cast<OpResult>(value).getResultNumber();
    return holds(branch.thenYield().getOperand(number)) &&
           holds(branch.elseYield().getOperand(number));
  }
  return isa_and_present<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp, arith::NegFOp,
                         arith::SelectOp, arith::ExtFOp, math::FmaOp, math::SqrtOp, math::AbsFOp,
                         vector::BroadcastOp, vector::ExtractOp, vector::ExtractStridedSliceOp,
                         vector::ShuffleOp>(op) &&
         llvm::all_of(op->getOperands(), holds);
}

/// Whether it is a widened bf16, but for its sign.
bool needsNoRounding(Value value) {
  while (isa_and_present<arith::NegFOp, math::AbsFOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto extension = value.getDefiningOp<arith::ExtFOp>();
  return extension && getElementTypeOrSelf(extension.getIn()).isBF16();
}

class Pairing {
public:
  Pairing(LLVM::LLVMFuncOp function, int64_t lanes)
      : function(function), lanes(lanes), b(function.getLoc(), function) {}

  void run() {
    if (!isWorthIt())
      return;
    for (arith::ExtFOp extension : collect<arith::ExtFOp>(function))
      widenInBranches(extension);
    for (arith::TruncFOp truncation : collect<arith::TruncFOp>(function)) {
      if (DenseSet<Value> seen; hasOnlyShortNaNs(truncation.getIn(), seen))
        hasShortNaNs.insert(truncation);
      if (needsNoRounding(truncation.getIn()))
        exact.insert(truncation);
    }
    for (Operation *op : collect<Operation *>(function))
      if (op != function && !keepsLanes(op))
        convertAround(op);
    for (arith::ExtFOp extension : collect<arith::ExtFOp>(function))
      if (Value wide = widen(extension))
        extension.replaceAllUsesWith(wide);
    for (Value stored : interleaved)
      if (Value words = narrow(stored.getDefiningOp()->getOperand(0)))
        stored.replaceAllUsesWith(words);
  }

private:
  bool isPaired(Value value) const {
    auto vector = dyn_cast<VectorType>(value.getType());
    return vector && vector.getRank() == 1 && vector.getNumElements() % (2 * lanes) == 0;
  }

  /// Whether nearly all that the innermost loops take in or give out is bf16.
  bool isWorthIt() const {
    int64_t gain = 0;
    for (Operation *op : collect<Operation *>(function)) {
      auto loop = op->getParentOfType<scf::ForOp>();
      if (!loop || collect<scf::ForOp>(loop).size() > 1 || keepsLanes(op))
        continue;
      auto isBf16Cast = [](Operation *cast) {
        return isa_and_present<arith::BitcastOp>(cast) &&
               (getElementTypeOrSelf(cast->getOperand(0)).isBF16() ||
                getElementTypeOrSelf(cast->getResult(0)).isBF16());
      };
      for (Value operand : op->getOperands())
        if (isPaired(operand))
          gain += isBf16Cast(operand.getDefiningOp()) ? 1 : -2;
      for (Value result : op->getResults())
        if (isPaired(result))
          gain += llvm::any_of(result.getUsers(), isBf16Cast) ? 1 : -2;
    }
    return gain > 0;
  }

  Value shuffled(Value x, Value y, int64_t length, function_ref<int64_t(int64_t)> source) {
    return vector::ShuffleOp::create(b, x, y, llvm::map_to_vector(llvm::seq(length), source));
  }

  /// The op still sees the lanes in their own order.
  void convertAround(Operation *op) {
    b.setInsertionPoint(op);
    for (OpOperand &operand : op->getOpOperands())
      if (Value x = operand.get(); isPaired(x)) {
        int64_t half = lengthOf(x) / 2;
        operand.set(shuffled(x, x, 2 * half, [&](int64_t i) { return i / 2 + i % 2 * half; }));
        interleaved.push_back(operand.get());
      }
    b.setInsertionPointAfter(op);
    for (Value x : op->getResults())
      if (isPaired(x)) {
        int64_t half = lengthOf(x) / 2;
        Value parted = shuffled(x, x, 2 * half, [&](int64_t i) { return i % half * 2 + i / half; });
        x.replaceAllUsesExcept(parted, parted.getDefiningOp());
        asGiven[parted] = x;
      }
  }

  static Value behindBitcasts(Value value) {
    while (auto cast = value.getDefiningOp<arith::BitcastOp>())
      value = cast.getIn();
    return value;
  }

  /// Each side of a branch then widens what it has loaded or rounded.
  void widenInBranches(arith::ExtFOp extension) {
    auto cast = extension.getIn().getDefiningOp<arith::BitcastOp>();
    auto branch = cast ? cast.getIn().getDefiningOp<scf::IfOp>() : nullptr;
    if (!branch || !isPaired(extension) || !getElementTypeOrSelf(cast).isBF16() ||
        !cast->hasOneUse() || !cast.getIn().hasOneUse())
      return;
    auto result = llvm::cast<OpResult>(cast.getIn());
    for (scf::YieldOp exit : {branch.thenYield(), branch.elseYield()}) {
      b.setInsertionPoint(exit);
      OpOperand &yielded = exit->getOpOperand(result.getResultNumber());
      Value narrow = b.createOrFold<arith::BitcastOp>(cast.getType(), yielded.get());
      yielded.set(arith::ExtFOp::create(b, extension.getType(), narrow));
    }
    result.setType(extension.getType());
    extension.replaceAllUsesWith(result);
    extension.erase();
    cast.erase();
  }

  /// Null unless the value is the rounding of an f32 to bf16. Its lower halves are left over.
  Value roundedWords(Value value) {
    auto truncation = behindBitcasts(value).getDefiningOp<arith::TruncFOp>();
    if (!truncation || truncation.getRoundingmode() || !getElementTypeOrSelf(truncation).isBF16() ||
        !getElementTypeOrSelf(truncation.getIn()).isF32())
      return nullptr;
    auto [known, isNew] = rounded.try_emplace(truncation);
    if (!isNew)
      return known->second;
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(truncation);
    Number x(b, truncation.getIn()), bits = x.bits();
    Number words = exact.contains(truncation) ? bits : bits + 0x7FFF + ((bits >> 16) & 1);
    if (!hasShortNaNs.contains(truncation))
      words = words | isNaN(x).to<arith::ExtSIOp>(b.getI32Type());
    return known->second = words.get();
  }

  Value widen(arith::ExtFOp extension) {
    Value from = extension.getIn();
    if (!isPaired(from) || !getElementTypeOrSelf(from).isBF16() ||
        !getElementTypeOrSelf(extension).isF32())
      return nullptr;
    b.setInsertionPoint(extension);
    if (Value words = roundedWords(from))
      return (Number(b, words) & upperHalf).asFloat(b.getF32Type()).get();
    Value given = asGiven.lookup(behindBitcasts(from));
    if (!given)
      return nullptr;
    int64_t length = lengthOf(from);
    Number words(b,
                 vector::BitCastOp::create(b, VectorType::get(length / 2, b.getI32Type()), given));
    Value both = shuffled((words << 16).get(), (words & upperHalf).get(), length,
                          [](int64_t i) { return i; });
    return Number(b, both).asFloat(b.getF32Type()).get();
  }

  /// In the order of memory.
  Value narrow(Value value) {
    Value words = roundedWords(value);
    if (!words)
      return nullptr;
    b.setInsertionPointAfterValue(value);
    int64_t half = lengthOf(value) / 2;
    auto part = [&](int64_t first) {
      return Number(b, shuffled(words, words, half, [&](int64_t i) { return first + i; }));
    };
    Number evens = part(0) >> 16;
    return vector::BitCastOp::create(b, value.getType(), (evens | (part(half) & upperHalf)).get());
  }

  LLVM::LLVMFuncOp function;
  int64_t lanes;
  ImplicitLocOpBuilder b;
  /// What `convertAround` has made: the shuffles before an op, and those after it with their
  /// source.
  SmallVector<Value> interleaved;
  DenseMap<Value, Value> asGiven;
  DenseMap<Operation *, Value> rounded;
  /// The truncations that need no test for NaN, and those that lose nothing.
  DenseSet<Operation *> hasShortNaNs, exact;
};

struct Bf16Pairs : SimplePass<Bf16Pairs, vector::VectorDialect> {
  static constexpr auto name = "lh-cpu-bf16-pairs";
  static constexpr auto summary =
      "Hold vectors with their even elements first, where that makes the casts of bf16 cheaper";
  Option<int64_t> lanes{*this, "lanes", llvm::cl::desc("The f32 in a register"), llvm::cl::init(8)};

  LogicalResult run(Operation *root) {
    if (lanes < 1)
      return root->emitError("expected at least 1 for 'lanes'");
    for (LLVM::LLVMFuncOp function : collect<LLVM::LLVMFuncOp>(root))
      Pairing(function, lanes).run();
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createBf16Pairs() { return std::make_unique<Bf16Pairs>(); }

} // namespace lh::cpu
