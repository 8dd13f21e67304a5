// Each architecture multiplies only its own 8-bit floats. The others are converted, without any
// rounding, by the copies that lh-repack has added.

#include "passes/Tiles.h"
#include "targets/amd/Passes.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

namespace lh::amd {
namespace {

/// The same bits mean half as much in f8E4M3FNUZ, but for the negative zero and the NaNs.
Value halved(ImplicitLocOpBuilder &b, Value tile, VectorType type) {
  VectorType bytes = type.clone(b.getI8Type());
  auto number = [&](int64_t value) {
    return createScalarOrSplatConstant(b, b.getLoc(), bytes, value);
  };
  Value bits = arith::BitcastOp::create(b, bytes, tile);
  Value magnitude = arith::AndIOp::create(b, bits, number(0x7F));
  for (auto [found, replacement] : {std::pair{0, 0}, {0x7F, -0x80}}) {
    Value matches = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, magnitude, number(found));
    bits = arith::SelectOp::create(b, matches, number(replacement), bits);
  }
  return arith::BitcastOp::create(b, type, bits);
}

LogicalResult recodeOperand(Value operand, Type element) {
  auto read = operand.getDefiningOp<vector::TransferReadOp>();
  auto scratch = read ? read.getBase().getDefiningOp<memref::AllocOp>() : nullptr;
  if (!scratch)
    return emitError(operand.getLoc(), "expected an operand that lh-repack has copied");
  if (read.getVectorType().getElementType() == element) // for another product
    return success();
  for (Operation *user : scratch->getUsers()) {
    ImplicitLocOpBuilder b(user->getLoc(), user);
    if (auto write = dyn_cast<vector::TransferWriteOp>(user)) {
      VectorType type = write.getVectorType().clone(element);
      write.getValueToStoreMutable().assign(element.isF16()
                                                ? arith::ExtFOp::create(b, type, write.getVector())
                                                : halved(b, write.getVector(), type));
    } else if (auto other = dyn_cast<vector::TransferReadOp>(user)) {
      other.getPaddingMutable().assign(zeroOf(b, element));
      other.getResult().setType(other.getVectorType().clone(element));
    }
  }
  scratch.getResult().setType(cast<MemRefType>(scratch.getType().clone(element)));
  return success();
}

/// Makes up for two halved operands.
void quadruple(vector::ContractionOp product) {
  auto loop = dyn_cast<scf::ForOp>(product->getParentOp());
  auto carried = dyn_cast<BlockArgument>(product.getAcc());
  OpOperand *init = loop && carried ? loop.getTiedLoopInit(carried) : nullptr;
  OpOperand &start = init ? *init : product.getAccMutable();
  Value initial = start.get(),
        sums = init ? Value(loop.getTiedLoopResult(init)) : product.getResult();
  Operation *whole = sums.getDefiningOp();
  ImplicitLocOpBuilder b(product.getLoc(), whole);
  start.set(zeroOf(b, sums.getType()));
  b.setInsertionPointAfter(whole);
  auto scaled = arith::MulFOp::create(
      b, sums, createScalarOrSplatConstant(b, b.getLoc(), sums.getType(), APFloat(4.0F)));
  Value result = scaled;
  if (!matchPattern(initial, m_AnyZeroFloat()))
    result = arith::AddFOp::create(b, scaled, initial);
  sums.replaceAllUsesExcept(result, scaled);
}

struct Recode : SimplePass<Recode> {
  static constexpr auto name = "lh-amd-recode";
  static constexpr auto summary = "Have the copies of a product's 8-bit floats change their type";
  Option<std::string> to{*this, "to", llvm::cl::desc("f16; or f8e4m3fnuz, for f8e4m3")};

  LogicalResult recode(vector::ContractionOp product) const {
    Builder b(product);
    Type from = product.getRhsType().getElementType();
    bool halves = to == "f8e4m3fnuz" && isa<Float8E4M3FNType>(from);
    bool widens = to == "f16" && isa<FloatType>(from) && from.getIntOrFloatBitWidth() == 8;
    Type element = halves ? Type(b.getType<Float8E4M3FNUZType>()) : b.getF16Type();
    if ((!halves && !widens) ||
        !llvm::is_contained({from, element}, product.getLhsType().getElementType()) ||
        !getElementTypeOrSelf(product.getType()).isF32())
      return product.emitError("'to' takes f16 for two 8-bit floats of one type that are summed in "
                               "f32, or f8e4m3fnuz if they are f8E4M3FN");
    if (failed(recodeOperand(product.getLhs(), element)) ||
        failed(recodeOperand(product.getRhs(), element)))
      return failure();
    if (halves)
      quadruple(product);
    return success();
  }

  LogicalResult run(Operation *root) const {
    return rewriteEach<vector::ContractionOp>(root, [&](auto product) { return recode(product); });
  }
};

} // namespace

std::unique_ptr<Pass> createRecode() { return std::make_unique<Recode>(); }

} // namespace lh::amd
