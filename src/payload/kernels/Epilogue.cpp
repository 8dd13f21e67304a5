#include "payload/kernels/Epilogue.h"

#include "support/Text.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::payload {

std::optional<std::vector<const char *>> sizesSpannedBy(const Product &product, AffineMap map) {
  if (!map.isProjectedPermutation())
    return std::nullopt;
  std::vector<const char *> sizes;
  for (const char *size : {"batch", "m", "n"})
    if (const SmallVector<unsigned> &loops = product.groups.at(size);
        !loops.empty() && map.isFunctionOfDim(loops.front()))
      sizes.push_back(size);
  return loopsOf(map) == product.loopsAlong(sizes) ? std::optional(sizes) : std::nullopt;
}

static bool isTileElement(Type type) {
  return isa<FloatType>(type) || type.isInteger(8) || type.isInteger(32);
}

static bool worksOnTiles(Operation &scalar) {
  // A lane past the edge may divide by zero.
  if (!OpTrait::hasElementwiseMappableTraits(&scalar) || scalar.getNumResults() != 1 ||
      isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp, arith::CeilDivSIOp,
          arith::CeilDivUIOp, arith::FloorDivSIOp, math::IPowIOp>(scalar))
    return false;
  Type type = scalar.getResult(0).getType();
  return (isTileElement(type) || type.isInteger(1) || type.isInteger(16)) &&
         llvm::all_of(scalar.getOperands(), [&](Value operand) {
           return operand.getParentBlock() == scalar.getBlock() ||
                  matchPattern(operand, m_Constant());
         });
}

bool fitsAsEpilogue(const Product &product, const Group::Member &consumer) {
  GenericOp op = consumer.op;
  unsigned loops = GenericOp(product.op).getNumLoops();
  Type out = getElementTypeOrSelf(op.getType(0)),
       sums = getElementTypeOrSelf(product.result->get());
  bool isWritable =
      out.isInteger() ? sums.isInteger() && isTileElement(out) : out.getIntOrFloatBitWidth() > 8;
  if (op.getNumResults() != 1 || out.isIndex() || !isWritable ||
      consumer.mapOf(*op.getDpsInitOperand(0), loops) != product.mapOf(product.result))
    return false;
  return llvm::all_of(op.getBody()->without_terminator(), worksOnTiles) &&
         llvm::all_of(op.getDpsInputOperands(), [&](OpOperand *input) {
           return isTileElement(getElementTypeOrSelf(input->get())) &&
                  needsElementsOf(op, *input) &&
                  sizesSpannedBy(product, consumer.mapOf(*input, loops)).has_value();
         });
}

void widenNarrowFloats(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator())) {
    if (isa<arith::ConstantOp, arith::BitcastOp, arith::ExtFOp, arith::TruncFOp>(op))
      continue;
    auto isNarrow = [](Value value) {
      return isa<FloatType>(value.getType()) && value.getType().getIntOrFloatBitWidth() < 32;
    };
    ImplicitLocOpBuilder b(op.getLoc(), &op);
    for (OpOperand &operand : op.getOpOperands())
      if (isNarrow(operand.get()))
        operand.set(arith::ExtFOp::create(b, b.getF32Type(), operand.get()));
    if (Value result = op.getResult(0); isNarrow(result)) {
      Type own = result.getType();
      result.setType(b.getF32Type());
      b.setInsertionPointAfter(&op);
      auto rounded = arith::TruncFOp::create(b, own, result);
      result.replaceAllUsesExcept(rounded, rounded);
    }
  }
}

static bool isCast(Operation *op) { return op && isa<CastOpInterface>(op); }

/// `ops` lead from one value that carries the sum to the next.
static std::string nameOfStep(GenericOp epilogue, ArrayRef<Operation *> ops) {
  Operation *op = ops.back();
  std::optional<AffineMap> read;
  bool zero = false, constant = false;
  for (Value operand : op->getOperands()) {
    while (isCast(operand.getDefiningOp()))
      operand = operand.getDefiningOp()->getOperand(0);
    if (auto argument = dyn_cast<BlockArgument>(operand); argument && argument.getArgNumber() > 0)
      read = epilogue.getIndexingMapsArray()[argument.getArgNumber()];
    constant |= matchPattern(operand, m_Constant());
    zero |= matchPattern(operand, m_AnyZeroFloat()) || matchPattern(operand, m_Zero());
  }

  if (zero && isa<arith::MaximumFOp, arith::MaxNumFOp, arith::MaxSIOp, arith::SelectOp>(op))
    return "relu";
  auto has = [&](auto... kinds) { return llvm::any_of(ops, llvm::IsaPred<decltype(kinds)...>); };
  if (ops.size() > 1 && has(math::ErfOp(), math::ErfcOp()))
    return "gelu";
  if (has(math::ExpOp()) && has(arith::DivFOp()))
    return has(math::AbsFOp()) && has(arith::NegFOp()) ? "sigmoid" : "silu";
  if (ops.size() > 1)
    return "elementwise";
  if (read && isa<arith::AddFOp, arith::AddIOp>(op))
    return read->isIdentity() ? "residual" : "bias";
  if ((read || constant) && isa<arith::MulFOp, arith::MulIOp>(op))
    return read && !read->isConstant() ? "mul" : "scale";
  return op->getName().stripDialect().str();
}

std::vector<std::string> postOpsOf(GenericOp epilogue) {
  // A step ends where a single value carries all that is left of the sum.
  Block &body = *epilogue.getBody();
  std::vector<std::string> steps;
  DenseMap<Value, int64_t> usesLeft = {{body.getArgument(0), body.getArgument(0).getNumUses()}};
  SmallVector<Operation *> step;
  for (Operation &op : body.without_terminator()) {
    bool carries = false;
    for (Value operand : op.getOperands())
      if (usesLeft.contains(operand)) {
        carries = true;
        if (int64_t left = --usesLeft[operand]; left == 0)
          usesLeft.erase(operand);
      }
    if (!carries)
      continue;
    if (!isCast(&op))
      step.push_back(&op);
    if (usesLeft.empty() && !step.empty())
      steps.push_back(nameOfStep(epilogue, std::exchange(step, {})));
    if (!op.use_empty())
      usesLeft[op.getResult(0)] = op.getResult(0).getNumUses();
  }
  std::string all = replaceAll(lh::join(steps, " "), "negf exp addf divf", "sigmoid");
  return all.empty() ? steps : split(all, ' ');
}

} // namespace lh::payload
