// A kernel adds in any order, so a sum's bound needs all of its terms at once. The host does that,
// and with every core.

#include "payload/reference/HostCalls.h"
#include "payload/reference/Steps.h"

#include <llvm/ADT/SmallBitVector.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>

namespace lh::payload::reference {

constexpr auto sharedErrors = "shared_errors";

void markSharedErrors(func::FuncOp function) {
  // What a sum's result has gone into, such as a row less its mean, is all off by the same.
  DenseSet<Value> afterSum;
  function.walk([&](Operation *op) {
    bool shared = llvm::any_of(op->getOperands(), [&](Value operand) {
      return afterSum.contains(operand) || isa<MemRefType>(operand.getType());
    });
    if (auto generic = dyn_cast<linalg::GenericOp>(op))
      for (OpOperand &init : generic.getDpsInitsMutable())
        if (std::optional<Summation> sum = summationOf(generic, init)) {
          if (shared)
            op->setAttr(sharedErrors, UnitAttr::get(op->getContext()));
          shared = !sum->product;
        }
    if (shared)
      afterSum.insert_range(op->getResults());
  });
}

namespace {

/// A scalar of a generic's body, with all there that it comes from.
class Factor {
public:
  Factor(linalg::GenericOp op, Value scalar)
      : op(op), value(beforeWidening(scalar)), dimensions(op.getNumLoops()) {
    gather(value);
  }

  /// Not if it reads a result, or if storing it would take far more room than the operands do.
  bool canBeStored() {
    if (!dtypeOf(value.getType()) ||
        llvm::any_of(inputs, [&](OpOperand *x) { return op.isDpsInit(x); }))
      return false;
    if (!dimensions.all() && op.getNumLoops() <= 3)
      return true;
    double elements = 1;
    for (auto [loop, size] : llvm::enumerate(op.getStaticLoopRanges()))
      if (dimensions[loop])
        elements *= ShapedType::isDynamic(size) ? HUGE_VAL : static_cast<double>(size);
    return elements <= 0x1p22 || llvm::any_of(op.getIndexingMapsArray(), [&](AffineMap map) {
             return !dimensions.anyCommon(getUnusedDimsBitVector({map}));
           });
  }

  /// Returns the memory that holds it, which is new unless it is an operand.
  Value store(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes) {
    if (isa<BlockArgument>(value) && inputs.size() == 1 && isLinear(mapOf(inputs.front()))) {
      map = mapOf(inputs.front());
      return inputs.front()->get();
    }
    SmallVector<OpFoldResult> shape(sizes.size(), b.getIndexAttr(1));
    SmallVector<AffineExpr> places(sizes.size(), b.getAffineConstantExpr(0));
    for (unsigned loop : dimensions.set_bits()) {
      shape[loop] = sizes[loop];
      places[loop] = b.getAffineDimExpr(loop);
    }
    map = AffineMap::get(sizes.size(), 0, places, b.getContext());
    temporary = memref::AllocOp::create(b, shape, value.getType());
    takeAsserts();
    fill(b);
    return temporary;
  }

  AffineMap map;
  Value temporary;
  /// The op's own, which `store` has repeated.
  SmallVector<Operation *> asserts;

private:
  AffineMap mapOf(OpOperand *operand) { return op.getMatchingIndexingMap(operand); }

  static bool isLinear(AffineMap map) {
    return llvm::none_of(map.getResults(), [](AffineExpr result) {
      return result
          .walk([](AffineExpr part) {
            using enum AffineExprKind;
            return llvm::is_contained({Mod, FloorDiv, CeilDiv}, part.getKind())
                       ? WalkResult::interrupt()
                       : WalkResult::advance();
          })
          .wasInterrupted();
    });
  }

  void gather(Value scalar) {
    if (scalar.getParentBlock() != op.getBody())
      return;
    if (auto argument = dyn_cast<BlockArgument>(scalar)) {
      inputs.insert(op.getMatchingOpOperand(argument));
      dimensions |= ~getUnusedDimsBitVector({mapOf(op.getMatchingOpOperand(argument))});
    } else if (ops.insert(scalar.getDefiningOp()).second) {
      scalar.getDefiningOp()->walk([&](Operation *inner) {
        if (auto index = dyn_cast<linalg::IndexOp>(inner))
          dimensions.set(index.getDim());
        for (Value operand : inner->getOperands())
          gather(operand);
      });
    }
  }

  /// Those that need no more loops than this does.
  void takeAsserts() {
    for (cf::AssertOp check : op.getBody()->getOps<cf::AssertOp>())
      if (!Factor(op, check.getArg()).dimensions.test(dimensions)) {
        gather(check.getArg());
        ops.insert(check);
        asserts.push_back(check);
      }
  }

  void fill(ImplicitLocOpBuilder &b) {
    auto operands = llvm::map_to_vector(inputs, [](OpOperand *x) { return x->get(); });
    auto maps = llvm::map_to_vector(inputs, [&](OpOperand *x) { return mapOf(x); });
    maps.push_back(b.getMultiDimIdentityMap(op.getNumLoops()));
    linalg::GenericOp::create(
        b, operands, temporary, maps,
        SmallVector<utils::IteratorType>(op.getNumLoops(), utils::IteratorType::parallel),
        [&](OpBuilder &body, Location location, ValueRange scalars) {
          IRMapping mapping;
          for (auto [input, scalar] : llvm::zip(inputs, scalars))
            mapping.map(op.getMatchingBlockArgument(input), scalar);
          for (Operation &inner : *op.getBody())
            if (ops.contains(&inner))
              body.clone(inner, mapping);
          linalg::YieldOp::create(body, location, mapping.lookupOrDefault(value));
        });
  }

  linalg::GenericOp op;
  Value value;
  SetVector<OpOperand *> inputs;
  DenseSet<Operation *> ops;
  llvm::SmallBitVector dimensions;
};

/// The host adds in f64, which is exact for products of narrow integers.
bool isExactInF64(const Summation &sum) {
  return sum.product && llvm::all_of(sum.product->getOperands(), [](Value factor) {
           Operation *widening = factor.getDefiningOp();
           return isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(widening) &&
                  widening->getOperand(0).getType().getIntOrFloatBitWidth() <= 16;
         });
}

bool leaveToHost(linalg::GenericOp op, OpOperand &init) {
  std::optional<Summation> sum = summationOf(op, init);
  AffineMap map = op.getMatchingIndexingMap(&init);
  if (!sum || !map.isProjectedPermutation(/*allowZeroInResults=*/true) ||
      !dtypeOf(sum->term.getType()) ||
      (!isa<FloatType>(sum->term.getType()) && !isExactInF64(*sum)))
    return false;
  std::vector<Factor> factors;
  for (Value scalar :
       sum->product ? ValueRange(sum->product->getOperands()) : ValueRange(sum->term))
    if (!factors.emplace_back(op, scalar).canBeStored())
      return false;

  // After the op, whose asserts guard the factors' loads.
  ImplicitLocOpBuilder b(op.getLoc(), op->getNextNode());
  auto sizes = llvm::map_to_vector(linalg::LinalgOp(op).createLoopRanges(b, b.getLoc()),
                                   [](const Range &range) { return range.size; });
  auto memories = llvm::map_to_vector(factors, [&](Factor &x) { return x.store(b, sizes); });
  pushSizes(b, sizes);
  pushView(b, init.get(), map);
  for (auto [factor, memory] : llvm::zip_equal(factors, memories))
    pushView(b, memory, factor.map);
  int64_t flags = codeOf(sum->term.getType(), op.getLoc()) * bundle::ProductTypeUnit;
  if (sum->product)
    flags |= bundle::TwoFactors;
  else if (op->hasAttr(sharedErrors))
    flags |= bundle::SharedErrors;
  askHost(b, bundle::Request::Sum, indexConstant(b, flags));
  SetVector<Operation *> repeated;
  for (const Factor &factor : factors) {
    if (factor.temporary)
      memref::DeallocOp::create(b, factor.temporary);
    repeated.insert_range(factor.asserts);
  }
  if (op.getNumDpsInits() == 1)
    for (Operation *check : repeated)
      check->erase();
  op.getMatchingYieldValue(&init)->set(op.getMatchingBlockArgument(&init));
  return true;
}

} // namespace

void leaveSumsToHost(func::FuncOp function) {
  for (linalg::GenericOp op : collect<linalg::GenericOp>(function)) {
    int64_t left = op.getNumDpsInits();
    for (OpOperand &init : op.getDpsInitsMutable())
      left -= leaveToHost(op, init);
    for (Operation &inner : llvm::make_early_inc_range(llvm::reverse(*op.getBody())))
      if (isOpTriviallyDead(&inner))
        inner.erase();
    if (left == 0 && llvm::hasSingleElement(*op.getBody()))
      op.erase();
  }
}

} // namespace lh::payload::reference
