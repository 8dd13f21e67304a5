#include "xesim/Arithmetic.h"

#include <cmath>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <spirv/unified1/OpenCL.std.h>

namespace lh::xesim {
namespace {

using spv::Op;
using Binary = llvm::Instruction::BinaryOps;
using Cast = llvm::Instruction::CastOps;
using Compare = llvm::CmpInst::Predicate;

const std::map<Op, Binary> binaries = {{Op::OpIAdd, Binary::Add},
                                       {Op::OpISub, Binary::Sub},
                                       {Op::OpIMul, Binary::Mul},
                                       {Op::OpUDiv, Binary::UDiv},
                                       {Op::OpSDiv, Binary::SDiv},
                                       {Op::OpUMod, Binary::URem},
                                       {Op::OpSRem, Binary::SRem},
                                       {Op::OpFAdd, Binary::FAdd},
                                       {Op::OpFSub, Binary::FSub},
                                       {Op::OpFMul, Binary::FMul},
                                       {Op::OpFDiv, Binary::FDiv},
                                       {Op::OpFRem, Binary::FRem},
                                       {Op::OpBitwiseAnd, Binary::And},
                                       {Op::OpBitwiseOr, Binary::Or},
                                       {Op::OpBitwiseXor, Binary::Xor},
                                       {Op::OpLogicalAnd, Binary::And},
                                       {Op::OpLogicalOr, Binary::Or},
                                       {Op::OpShiftLeftLogical, Binary::Shl},
                                       {Op::OpShiftRightLogical, Binary::LShr},
                                       {Op::OpShiftRightArithmetic, Binary::AShr}};

const std::map<Op, Compare> comparisons = {{Op::OpIEqual, Compare::ICMP_EQ},
                                           {Op::OpINotEqual, Compare::ICMP_NE},
                                           {Op::OpLogicalEqual, Compare::ICMP_EQ},
                                           {Op::OpLogicalNotEqual, Compare::ICMP_NE},
                                           {Op::OpPtrEqual, Compare::ICMP_EQ},
                                           {Op::OpPtrNotEqual, Compare::ICMP_NE},
                                           {Op::OpULessThan, Compare::ICMP_ULT},
                                           {Op::OpULessThanEqual, Compare::ICMP_ULE},
                                           {Op::OpUGreaterThan, Compare::ICMP_UGT},
                                           {Op::OpUGreaterThanEqual, Compare::ICMP_UGE},
                                           {Op::OpSLessThan, Compare::ICMP_SLT},
                                           {Op::OpSLessThanEqual, Compare::ICMP_SLE},
                                           {Op::OpSGreaterThan, Compare::ICMP_SGT},
                                           {Op::OpSGreaterThanEqual, Compare::ICMP_SGE},
                                           {Op::OpFOrdEqual, Compare::FCMP_OEQ},
                                           {Op::OpFUnordEqual, Compare::FCMP_UEQ},
                                           {Op::OpFOrdNotEqual, Compare::FCMP_ONE},
                                           {Op::OpFUnordNotEqual, Compare::FCMP_UNE},
                                           {Op::OpFOrdLessThan, Compare::FCMP_OLT},
                                           {Op::OpFUnordLessThan, Compare::FCMP_ULT},
                                           {Op::OpFOrdLessThanEqual, Compare::FCMP_OLE},
                                           {Op::OpFUnordLessThanEqual, Compare::FCMP_ULE},
                                           {Op::OpFOrdGreaterThan, Compare::FCMP_OGT},
                                           {Op::OpFUnordGreaterThan, Compare::FCMP_UGT},
                                           {Op::OpFOrdGreaterThanEqual, Compare::FCMP_OGE},
                                           {Op::OpFUnordGreaterThanEqual, Compare::FCMP_UGE},
                                           {Op::OpOrdered, Compare::FCMP_ORD},
                                           {Op::OpUnordered, Compare::FCMP_UNO}};

const std::map<Op, Cast> casts = {{Op::OpConvertFToS, Cast::FPToSI},
                                  {Op::OpConvertFToU, Cast::FPToUI},
                                  {Op::OpConvertSToF, Cast::SIToFP},
                                  {Op::OpConvertUToF, Cast::UIToFP}};

const std::map<uint32_t, llvm::Intrinsic::ID> intrinsics = {
    {OpenCLLIB::Fabs, llvm::Intrinsic::fabs},         {OpenCLLIB::Fmax, llvm::Intrinsic::maxnum},
    {OpenCLLIB::Fmin, llvm::Intrinsic::minnum},       {OpenCLLIB::Fma, llvm::Intrinsic::fma},
    {OpenCLLIB::Mad, llvm::Intrinsic::fmuladd},       {OpenCLLIB::Sqrt, llvm::Intrinsic::sqrt},
    {OpenCLLIB::SMax, llvm::Intrinsic::smax},         {OpenCLLIB::SMin, llvm::Intrinsic::smin},
    {OpenCLLIB::UMax, llvm::Intrinsic::umax},         {OpenCLLIB::UMin, llvm::Intrinsic::umin},
    {OpenCLLIB::Copysign, llvm::Intrinsic::copysign}, {OpenCLLIB::Floor, llvm::Intrinsic::floor},
    {OpenCLLIB::Ceil, llvm::Intrinsic::ceil},         {OpenCLLIB::Trunc, llvm::Intrinsic::trunc},
    {OpenCLLIB::Round, llvm::Intrinsic::round},       {OpenCLLIB::Rint, llvm::Intrinsic::rint},
    {OpenCLLIB::Pow, llvm::Intrinsic::pow},           {OpenCLLIB::Atan2, llvm::Intrinsic::atan2}};

llvm::VectorType *rowType(llvm::IRBuilder<> &b, const Type &type) {
  llvm::Type *scalar = type.kind != Type::Kind::Float ? b.getIntNTy(8 * type.bytes)
                       : type.bytes == 2              ? b.getHalfTy()
                       : type.bytes == 4              ? b.getFloatTy()
                                                      : b.getDoubleTy();
  return llvm::FixedVectorType::get(scalar, lanes);
}

llvm::Value *binary(llvm::IRBuilder<> &b, Binary op, llvm::Value *x, llvm::Value *y) {
  llvm::Type *type = x->getType();
  auto constant = [&](int64_t value) { return llvm::ConstantInt::getSigned(type, value); };
  if (llvm::Instruction::isShift(op))
    y = b.CreateAnd(b.CreateZExtOrTrunc(y, type), constant(type->getScalarSizeInBits() - 1));
  if (llvm::Instruction::isIntDivRem(op)) {
    llvm::Value *least =
        llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
    llvm::Value *traps = b.CreateICmpEQ(y, constant(0));
    if (op == Binary::SDiv || op == Binary::SRem)
      traps =
          b.CreateOr(traps, b.CreateAnd(b.CreateICmpEQ(x, least), b.CreateICmpEQ(y, constant(-1))));
    y = b.CreateSelect(traps, constant(1), y);
  }
  return b.CreateBinOp(op, x, y);
}

llvm::Value *compute(llvm::IRBuilder<> &b, const LaneOperation &operation, llvm::Type *result,
                     llvm::ArrayRef<llvm::Value *> in) {
  Op opcode = operation.opcode;
  if (binaries.contains(opcode))
    return binary(b, binaries.at(opcode), in[0], in[1]);
  if (comparisons.contains(opcode))
    return b.CreateZExt(b.CreateCmp(comparisons.at(opcode), in[0], in[1]), result);
  if (casts.contains(opcode))
    return b.CreateFreeze(b.CreateCast(casts.at(opcode), in[0], result));
  switch (opcode) {
  case Op::OpUConvert:
  case Op::OpConvertPtrToU:
  case Op::OpConvertUToPtr:
    return b.CreateZExtOrTrunc(in[0], result);
  case Op::OpSConvert:
    return b.CreateSExtOrTrunc(in[0], result);
  case Op::OpFConvert:
    return b.CreateFPCast(in[0], result);
  case Op::OpSNegate:
    return b.CreateNeg(in[0]);
  case Op::OpFNegate:
    return b.CreateFNeg(in[0]);
  case Op::OpNot:
    return b.CreateNot(in[0]);
  case Op::OpLogicalNot:
    return b.CreateXor(in[0], 1);
  case Op::OpIsNan:
    return b.CreateZExt(b.CreateFCmpUNO(in[0], in[0]), result);
  case Op::OpSelect:
    return b.CreateSelect(b.CreateIsNotNull(in[0]), in[1], in[2]);
  case Op::OpPtrAccessChain: // pointer, index, stride
    return b.CreateAdd(in[0], b.CreateMul(b.CreateSExt(in[1], result), in[2]));
  case Op::OpExtInst:
    return intrinsics.contains(operation.extended)
               ? b.CreateIntrinsic(intrinsics.at(operation.extended), {result}, in)
               : nullptr;
  default:
    return nullptr;
  }
}

} // namespace

llvm::Function *routineFor(llvm::Module &module, const LaneOperation &operation) {
  std::string name =
      "op" + std::to_string(uint32_t(operation.opcode)) + '.' + std::to_string(operation.extended);
  for (const Type *type : operation.types)
    name += (type->kind == Type::Kind::Float ? ".f" : ".i") + std::to_string(type->bytes);
  if (llvm::Function *known = module.getFunction(name))
    return known;

  llvm::IRBuilder<> b(module.getContext());
  std::vector<llvm::Type *> pointers(operation.types.size(), b.getPtrTy());
  auto *routine = llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), pointers, false),
                                         llvm::Function::InternalLinkage, name, module);
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", routine));
  std::vector<llvm::Value *> in;
  for (size_t i = 1; i < operation.types.size(); ++i)
    in.push_back(
        b.CreateAlignedLoad(rowType(b, *operation.types[i]), routine->getArg(i), llvm::Align(1)));
  llvm::Value *result = compute(b, operation, rowType(b, *operation.types[0]), in);
  if (!result)
    return nullptr;
  b.CreateAlignedStore(result, routine->getArg(0), llvm::Align(1));
  b.CreateRetVoid();
  return routine;
}

FloatFunction libraryFunction(uint32_t extended) {
  static const std::map<uint32_t, FloatFunction> functions = {
      {OpenCLLIB::Exp, expf},   {OpenCLLIB::Exp2, exp2f},   {OpenCLLIB::Log, logf},
      {OpenCLLIB::Log2, log2f}, {OpenCLLIB::Erf, erff},     {OpenCLLIB::Erfc, erfcf},
      {OpenCLLIB::Tanh, tanhf}, {OpenCLLIB::Log10, log10f}, {OpenCLLIB::Sin, sinf},
      {OpenCLLIB::Cos, cosf},   {OpenCLLIB::Tan, tanf},     {OpenCLLIB::Sinh, sinhf},
      {OpenCLLIB::Cosh, coshf}, {OpenCLLIB::Asin, asinf},   {OpenCLLIB::Acos, acosf},
      {OpenCLLIB::Atan, atanf}};
  return functions.contains(extended) ? functions.at(extended) : nullptr;
}

} // namespace lh::xesim
