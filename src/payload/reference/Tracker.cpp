#include "payload/reference/Floats.h"
#include "payload/reference/HostCalls.h"
#include "payload/reference/Rules.h"
#include "payload/reference/Steps.h"

#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/DialectResourceBlobManager.h>

namespace lh::payload::reference {
namespace {

/// What plain memory holds a type as: LLVM has no floats of 8 bits, and no signs.
Type storageOf(Type element) {
  if (element.isIndex())
    return element;
  return IntegerType::get(element.getContext(), element.getIntOrFloatBitWidth());
}

void holdAsBits(memref::GlobalOp global) {
  Type bits = storageOf(global.getType().getElementType());
  auto type = RankedTensorType::get(global.getType().getShape(), bits);
  global.setType(cast<MemRefType>(global.getType().clone(bits)));
  Attribute elements = global.getInitialValueAttr();
  if (auto dense = dyn_cast_if_present<DenseElementsAttr>(elements))
    global.setInitialValueAttr(dense.bitcast(bits));
  if (auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(elements))
    global.setInitialValueAttr(DenseResourceElementsAttr::get(type, resource.getRawHandle()));
}

class Tracker {
public:
  explicit Tracker(func::FuncOp function)
      : function(function), b(function.getLoc(), function.getContext()),
        pair(VectorType::get(2, b.getF64Type())) {}

  void run() {
    retypeMemory();
    visitAll(opsOf(function.front()));
    for (Operation *op : replaced)
      op->dropAllReferences();
    for (Operation *op : replaced)
      op->erase();
  }

private:
  void retypeMemory() {
    auto retype = [&](ValueRange values) {
      for (Value value : values)
        if (auto type = dyn_cast<MemRefType>(value.getType()))
          value.setType(type.clone(isPlain(value) ? storageOf(type.getElementType()) : pair));
    };
    function.walk([&](Block *block) {
      retype(block->getArguments());
      for (Operation &op : *block)
        retype(op.getResults());
    });
    function.setType(b.getFunctionType(function.front().getArgumentTypes(), {}));
    function->getParentOp()->walk(holdAsBits);
  }

  Scalar scalarOf(Value value) const {
    auto found = scalars.find(value);
    return found == scalars.end() ? Scalar{value} : found->second;
  }

  Value pack(const Scalar &x) {
    Value value = x.value;
    if (value.getType().isIndex())
      value = arith::IndexCastOp::create(b, b.getI64Type(), value);
    if (value.getType().isInteger())
      value = arith::BitcastOp::create(
          b, b.getF64Type(),
          value.getType().isInteger(64) ? value : arith::ExtSIOp::create(b, b.getI64Type(), value));
    Value both = LLVM::PoisonOp::create(b, pair);
    both = LLVM::InsertElementOp::create(b, both, value, intConstant(b, 0));
    return LLVM::InsertElementOp::create(b, both, x.variance.in(b), intConstant(b, 1));
  }

  Scalar unpack(Value both, Type type) {
    Value value = LLVM::ExtractElementOp::create(b, both, intConstant(b, 0));
    Real variance(b, LLVM::ExtractElementOp::create(b, both, intConstant(b, 1)));
    bool isFloat = isa<FloatType>(type);
    if (!isFloat)
      value = arith::BitcastOp::create(b, b.getI64Type(), value);
    if (type.isIndex())
      value = arith::IndexCastOp::create(b, type, value);
    else if (!isFloat && !type.isInteger(64))
      value = arith::TruncIOp::create(b, storageOf(type), value);
    return {value, variance, !isFloat, uint64_t{1} << loads++ % 64};
  }

  /// Gives the operands their new values. Returns what is 0 if all of them are certain.
  Real takeAsCertain(MutableArrayRef<OpOperand> operands) {
    Real doubt = 0;
    for (OpOperand &operand : operands) {
      Scalar x = scalarOf(operand.get());
      operand.set(x.value);
      doubt = doubt + x.variance;
    }
    return doubt;
  }

  static void forgetIf(Real doubt, Scalar &x) {
    if (!doubt.isZero())
      x.variance = choose(equal(doubt, 0), x.variance, HUGE_VAL);
  }

  void report(Real doubt) {
    if (!doubt.isZero())
      askHostIf(b, (!equal(doubt, 0)).value, bundle::Request::Doubt,
                [&] { return indexConstant(b, 0); });
  }

  static SmallVector<Operation *> opsOf(Block &block) {
    return llvm::to_vector(llvm::make_pointer_range(block));
  }

  void visitAll(ArrayRef<Operation *> ops) {
    for (Operation *op : ops) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      visit(op);
    }
  }

  void visit(Operation *op) {
    Dialect *dialect = op->getDialect();
    auto hasScalarResult = [&] {
      return op->getNumResults() == 1 && op->getResult(0).getType().isIntOrIndexOrFloat();
    };
    if (auto load = dyn_cast<memref::LoadOp>(op)) {
      visitLoad(load);
    } else if (isa<memref::StoreOp>(op)) {
      op->setOperand(0, pack(scalarOf(op->getOperand(0))));
      report(takeAsCertain(op->getOpOperands().drop_front()));
    } else if (isa<scf::SCFDialect>(dialect)) {
      visitControl(op);
    } else if (isa<arith::ArithDialect, math::MathDialect>(dialect) && hasScalarResult()) {
      auto operands = llvm::map_to_vector(op->getOperands(), [&](Value v) { return scalarOf(v); });
      replace(op, applyRule(b, op, operands));
    } else if (isa<UnrealizedConversionCastOp>(op) && hasScalarResult() &&
               op->getResult(0).getType().isInteger()) {
      replace(op, scalarOf(op->getOperand(0))); // adds or drops a sign
    } else if (isa<cf::AssertOp>(op)) {
      takeAsCertain(op->getOpOperands());
    } else if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<FloatType>) ||
               llvm::any_of(op->getResultTypes(), llvm::IsaPred<FloatType, VectorType>) ||
               isa<memref::ViewOp, memref::AtomicRMWOp>(op)) {
      refuse(op->getLoc(), "the check has no reference for '", nameOf(op),
             "'; write it with other ops, or name a plainer file as the workload's 'reference'");
    } else {
      report(takeAsCertain(op->getOpOperands()));
    }
  }

  void replace(Operation *op, const Scalar &result) {
    scalars[op->getResult(0)] = result;
    replaced.push_back(op);
  }

  void visitLoad(memref::LoadOp load) {
    Real doubt = takeAsCertain(load->getOpOperands());
    Type type = load->getResult(0).getType();
    Value held = memref::LoadOp::create(b, load.getMemRef(), load.getIndices());
    Scalar x{held};
    if (held.getType() == pair)
      x = unpack(held, type);
    else if (isa<FloatType>(type))
      x = {Floats(b, type).decode(held).in(b), 0, true, uint64_t{1} << loads++ % 64};
    forgetIf(doubt, x);
    replace(load, x);
  }

  /// How many of its first operands steer it. The rest are handed on.
  static size_t steeringOperandsOf(Operation *op) {
    if (auto loop = dyn_cast<scf::ParallelOp>(op))
      return 3 * loop.getNumLoops();
    if (isa<scf::ForOp>(op))
      return 3;
    return isa<scf::IfOp, scf::IndexSwitchOp, scf::ConditionOp>(op) ? 1 : 0;
  }

  /// Makes each scalar a pair, where `b` points.
  void receive(ValueRange values, Real doubt) {
    for (Value value : values)
      if (Type type = value.getType(); type.isIntOrIndexOrFloat()) {
        value.setType(pair);
        Scalar x = unpack(value, type);
        forgetIf(doubt, x);
        // The op that uses it must still see what type it has.
        auto stand = UnrealizedConversionCastOp::create(b, type, ValueRange());
        value.replaceUsesWithIf(stand.getResult(0), [](OpOperand &use) {
          return !isa<LLVM::ExtractElementOp>(use.getOwner());
        });
        replace(stand, x);
      }
  }

  void visitControl(Operation *op) {
    size_t steering = steeringOperandsOf(op);
    Real doubt = takeAsCertain(op->getOpOperands().take_front(steering));
    for (OpOperand &operand : op->getOpOperands().drop_front(steering))
      if (operand.get().getType().isIntOrIndexOrFloat())
        operand.set(pack(scalarOf(operand.get())));
    // If it only gives numbers, no more than these are in doubt.
    bool onlyGivesNumbers =
        op->getNumResults() > 0 && llvm::none_of(op->getResultTypes(), llvm::IsaPred<MemRefType>) &&
        collect<memref::StoreOp>(op).empty() && collect<LLVM::CallOp>(op).empty();
    if (!onlyGivesNumbers)
      report(doubt);
    auto loop = dyn_cast<LoopLikeOpInterface>(op);
    size_t counters = loop ? loop.getLoopInductionVars().value_or(SmallVector<Value>()).size() : 0;
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        SmallVector<Operation *> own = opsOf(block);
        b.setInsertionPointToStart(&block);
        receive(block.getArguments().drop_front(counters), 0);
        visitAll(own);
      }
    b.setInsertionPointAfter(op);
    receive(op->getResults(), doubt);
  }

  func::FuncOp function;
  ImplicitLocOpBuilder b;
  /// An `Estimate`.
  VectorType pair;
  DenseMap<Value, Scalar> scalars;
  SmallVector<Operation *> replaced;
  uint64_t loads = 0;
};

} // namespace

void trackErrors(func::FuncOp function) { Tracker(function).run(); }

} // namespace lh::payload::reference
