#include "targets/cpu/Groups.h"

namespace lh::cpu {

Value groupsOf(ImplicitLocOpBuilder &b, Value words, Type element) {
  auto type = cast<VectorType>(words.getType());
  int64_t count = type.getNumElements();
  return vector::BitCastOp::create(
      b, VectorType::get({count, wordBits / element.getIntOrFloatBitWidth()}, element),
      b.createOrFold<vector::ShapeCastOp>(VectorType::get({count, 1}, type.getElementType()),
                                          words));
}

std::optional<Words> Words::behind(Value operand) {
  if (Operation *op = operand.getDefiningOp();
      isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(op))
    operand = op->getOperand(0);
  auto groups = operand.getDefiningOp<vector::BitCastOp>();
  if (!groups)
    return std::nullopt;
  Value words = groups.getSource();
  if (auto column = words.getDefiningOp<vector::ShapeCastOp>())
    words = column.getSource();
  auto read = words.getDefiningOp<vector::TransferReadOp>();
  return read ? std::optional(Words{read, groups.getType().getElementType()}) : std::nullopt;
}

Value addProductsOfGroups(ImplicitLocOpBuilder &b, Value sums, Value x, Value y, Type element) {
  int64_t bits = cast<VectorType>(sums.getType()).getNumElements() * wordBits;
  if (bits != 256 && bits != 512)
    return nullptr;
  auto call = [&](const Twine &name, SmallVector<Value> operands) {
    for (Value words : {x, y})
      operands.push_back(vector::BitCastOp::create(
          b, VectorType::get(bits / element.getIntOrFloatBitWidth(), element), words));
    return LLVM::CallIntrinsicOp::create(b, sums.getType(), b.getStringAttr("llvm.x86." + name),
                                         operands)
        .getResult(0);
  };
  if (element.isBF16())
    return call("avx512bf16.dpbf16ps." + Twine(bits), {sums});
  if (element.isInteger(8))
    return call("avx512.vpdpbusd." + Twine(bits), {sums});
  if (element.isInteger(16))
    return arith::AddIOp::create(b, sums,
                                 call(bits == 256 ? "avx2.pmadd.wd" : "avx512.pmaddw.d.512", {}));
  return nullptr;
}

bool featureAdds(StringRef feature, StringRef intrinsic) {
  static const llvm::StringMap<StringRef> instructions = {{"avx_vnni", ".vpdpbusd"},
                                                          {"avx512_vnni", ".vpdpbusd"},
                                                          {"avx512_bf16", ".dpbf16ps"},
                                                          {"amx_int8", ".tdpbssd"},
                                                          {"amx_bf16", ".tdpbf16ps"}};
  return instructions.contains(feature) && intrinsic.contains(instructions.lookup(feature));
}

} // namespace lh::cpu
