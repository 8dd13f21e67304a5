#include "compiler/program/Integers.h"

#include <llvm/IR/Instructions.h>

namespace lh {

using Number = const APInt &;

std::optional<APInt> computeInteger(Operation *op, ArrayRef<APInt> operands, unsigned width) {
  static const std::map<StringRef, APInt (*)(Number, Number)> binary = {
      {"llvm.add", [](Number x, Number y) { return x + y; }},
      {"llvm.sub", [](Number x, Number y) { return x - y; }},
      {"llvm.mul", [](Number x, Number y) { return x * y; }},
      {"llvm.sdiv", [](Number x, Number y) { return x.sdiv(y); }},
      {"llvm.udiv", [](Number x, Number y) { return x.udiv(y); }},
      {"llvm.srem", [](Number x, Number y) { return x.srem(y); }},
      {"llvm.urem", [](Number x, Number y) { return x.urem(y); }},
      {"llvm.and", [](Number x, Number y) { return x & y; }},
      {"llvm.or", [](Number x, Number y) { return x | y; }},
      {"llvm.xor", [](Number x, Number y) { return x ^ y; }},
      {"llvm.shl", [](Number x, Number y) { return x.shl(y); }},
      {"llvm.lshr", [](Number x, Number y) { return x.lshr(y); }},
      {"llvm.ashr", [](Number x, Number y) { return x.ashr(y); }},
      {"llvm.intr.smin", [](Number x, Number y) { return llvm::APIntOps::smin(x, y); }},
      {"llvm.intr.smax", [](Number x, Number y) { return llvm::APIntOps::smax(x, y); }},
      {"llvm.intr.umin", [](Number x, Number y) { return llvm::APIntOps::umin(x, y); }},
      {"llvm.intr.umax", [](Number x, Number y) { return llvm::APIntOps::umax(x, y); }}};

  if (isa<LLVM::SExtOp>(op))
    return operands[0].sext(width);
  if (isa<LLVM::ZExtOp, LLVM::TruncOp, LLVM::PtrToIntOp, LLVM::IntToPtrOp>(op))
    return operands[0].zextOrTrunc(width);
  if (auto compare = dyn_cast<LLVM::ICmpOp>(op)) {
    // In the order of the dialect's predicates.
    using Llvm = llvm::CmpInst;
    constexpr Llvm::Predicate predicates[] = {
        Llvm::ICMP_EQ,  Llvm::ICMP_NE,  Llvm::ICMP_SLT, Llvm::ICMP_SLE, Llvm::ICMP_SGT,
        Llvm::ICMP_SGE, Llvm::ICMP_ULT, Llvm::ICMP_ULE, Llvm::ICMP_UGT, Llvm::ICMP_UGE};
    return APInt(1, llvm::ICmpInst::compare(operands[0], operands[1],
                                            predicates[static_cast<int>(compare.getPredicate())]));
  }
  auto found = binary.find(op->getName().getStringRef());
  if (found == binary.end() ||
      (isa<LLVM::SDivOp, LLVM::UDivOp, LLVM::SRemOp, LLVM::URemOp>(op) && operands[1].isZero()))
    return std::nullopt;
  return found->second(operands[0], operands[1]);
}

} // namespace lh
