// Kernels take their inputs on trust. The reference runs first, and stops at what they cannot take.

#include "payload/reference/Steps.h"

#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Interfaces/RuntimeVerifiableOpInterface.h>

#include <set>

namespace lh::payload::reference {

/// The inputs whose elements a value comes from.
static std::set<unsigned> inputsBehind(Value start) {
  std::set<unsigned> inputs;
  SetVector<Value> values;
  values.insert(start);
  for (size_t next = 0; next < values.size(); ++next) {
    auto argument = dyn_cast<BlockArgument>(values[next]);
    Operation *op = argument ? argument.getOwner()->getParentOp() : values[next].getDefiningOp();
    if (isa<func::FuncOp>(op))
      inputs.insert(argument.getArgNumber());
    else if (auto structured = dyn_cast<linalg::LinalgOp>(op); structured && argument)
      values.insert(structured.getMatchingOpOperand(argument)->get());
    else if (!isa<tensor::DimOp, memref::DimOp>(op))
      values.insert_range(op->getOperands());
  }
  return inputs;
}

static void explain(cf::AssertOp check, const Signature &signature) {
  std::vector<std::string> names;
  for (unsigned input : inputsBehind(check.getArg()))
    names.push_back(cat('\'', signature.inputs.at(input).name, '\''));
  // A bundle holds this, and must not hold a path of the machine that packed it.
  Place place = placeOf(check.getLoc());
  place.file = fs::path(place.file).filename();
  std::string culprit = cat(names.size() > 1 ? "the inputs " : "the input ", lh::join(names));
  check.setMsg(cat(place.str(), ": with ", names.empty() ? "these sizes" : culprit, ", ",
                   check.getMsg().str()));
}

static void addUpstreamChecks(Operation *op) {
  auto verifiable = dyn_cast<RuntimeVerifiableOpInterface>(op);
  if (!verifiable)
    return;
  OpBuilder b(op);
  verifiable.generateRuntimeVerification(b, op->getLoc(), [](Operation *at, StringRef problem) {
    return cat('\'', nameOf(at), "' fails: ", problem.str());
  });
}

static void guardDivision(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type type = op->getResult(0).getType();
  auto differs = [&](unsigned operand, const APInt &from) {
    return b.createOrFold<arith::CmpIOp>(
        arith::CmpIPredicate::ne, op->getOperand(operand),
        arith::ConstantOp::create(b, b.getIntegerAttr(type, from)));
  };
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  cf::AssertOp::create(b, differs(1, APInt::getZero(width)), "an integer is divided by zero");
  if (isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op))
    return;
  Value byOther = differs(1, APInt::getAllOnes(width));
  cf::AssertOp::create(
      b, b.createOrFold<arith::OrIOp>(differs(0, APInt::getSignedMinValue(width)), byOther),
      "the least integer is divided by -1");
}

static void explainAllBut(func::FuncOp function, const Signature &signature,
                          ArrayRef<cf::AssertOp> done) {
  DenseSet<Operation *> skipped(done.begin(), done.end());
  for (cf::AssertOp check : collect<cf::AssertOp>(function))
    if (matchPattern(check.getArg(), m_One()))
      check.erase();
    else if (!skipped.contains(check))
      explain(check, signature);
}

void guardPayload(func::FuncOp function, const Signature &signature) {
  for (cf::AssertOp check : collect<cf::AssertOp>(function))
    check.setMsg("an assert fails: " + check.getMsg().str());
  for (Operation *op : collect<Operation *>(function)) {
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp, arith::FloorDivSIOp, arith::DivUIOp,
            arith::RemUIOp, arith::CeilDivUIOp>(op))
      guardDivision(op);
    else if (isa<tensor::ExtractOp, tensor::InsertOp, tensor::CastOp, memref::LoadOp,
                 memref::StoreOp, memref::CopyOp>(op) ||
             (structured && structured.hasDynamicShape()))
      addUpstreamChecks(op);
  }
  explainAllBut(function, signature, {});
}

void guardViews(func::FuncOp function, const Signature &signature) {
  SmallVector<cf::AssertOp> earlier = collect<cf::AssertOp>(function);
  for (Operation *op : collect<Operation *>(function))
    if (isa<memref::SubViewOp, memref::ExpandShapeOp>(op) &&
        (op->getNumOperands() > 1 ||
         !cast<MemRefType>(op->getOperand(0).getType()).hasStaticShape()))
      addUpstreamChecks(op);
  explainAllBut(function, signature, earlier);
}

} // namespace lh::payload::reference
