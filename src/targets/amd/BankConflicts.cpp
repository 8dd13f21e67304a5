#include "targets/amd/BankConflicts.h"

#include "support/LdsBanks.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Operator.h>

namespace lh::amd {
namespace {

/// Folds addresses to constants, for one lane of the first wave.
class Lane {
public:
  Lane(const llvm::DataLayout &layout, uint32_t number) : layout(&layout), number(number) {}

  /// From the start of its variable.
  uint32_t addressOf(llvm::Value *pointer) {
    auto *element = llvm::dyn_cast<llvm::GEPOperator>(pointer);
    llvm::SmallMapVector<llvm::Value *, llvm::APInt, 4> scales;
    llvm::APInt offset(32, 0);
    if (!element || !element->collectOffset(*layout, 32, scales, offset))
      return 0;
    for (auto &[index, scale] : scales)
      if (auto *value = llvm::dyn_cast<llvm::ConstantInt>(valueOf(index)))
        offset += scale * value->getValue().sextOrTrunc(32);
    return addressOf(element->getPointerOperand()) + offset.getZExtValue();
  }

private:
  llvm::Constant *valueOf(llvm::Value *value) {
    if (auto *constant = llvm::dyn_cast<llvm::Constant>(value))
      return constant;
    if (llvm::Constant *earlier = known.lookup(value))
      return earlier;
    auto *instruction = llvm::dyn_cast<llvm::Instruction>(value);
    llvm::Constant *result = instruction ? fold(*instruction) : nullptr;
    if (!result)
      result = llvm::Constant::getNullValue(value->getType());
    known[value] = result;
    return result;
  }

  llvm::Constant *fold(llvm::Instruction &instruction) {
    auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call && call->getIntrinsicID() == llvm::Intrinsic::amdgcn_workitem_id_x)
      return llvm::ConstantInt::get(call->getType(), number);
    if (call && call->getIntrinsicID() == llvm::Intrinsic::amdgcn_readfirstlane)
      return Lane(*layout, 0).valueOf(call->getArgOperand(0));
    if (llvm::isa<llvm::PHINode>(instruction) || instruction.mayReadOrWriteMemory())
      return nullptr;
    llvm::SmallVector<llvm::Constant *> operands;
    for (llvm::Value *operand : instruction.operands())
      operands.push_back(valueOf(operand));
    return llvm::ConstantFoldInstOperands(&instruction, operands, *layout);
  }

  const llvm::DataLayout *layout;
  uint32_t number;
  llvm::DenseMap<llvm::Value *, llvm::Constant *> known;
};

} // namespace

int64_t countBankConflicts(llvm::Function &kernel, uint32_t banks) {
  constexpr unsigned ldsSpace = 3;
  const llvm::DataLayout &layout = kernel.getDataLayout();
  std::array<uint32_t, 64> addresses = {};
  std::vector<Lane> lanes;
  lanes.reserve(addresses.size());
  for (uint32_t number = 0; number < addresses.size(); ++number)
    lanes.emplace_back(layout, number);
  int64_t lost = 0;
  for (llvm::Instruction &instruction : llvm::instructions(kernel)) {
    llvm::Value *pointer = llvm::getLoadStorePointerOperand(&instruction);
    if (!pointer || pointer->getType()->getPointerAddressSpace() != ldsSpace)
      continue;
    for (auto [lane, address] : llvm::zip(lanes, addresses))
      address = lane.addressOf(pointer);
    auto bytes = static_cast<uint32_t>(layout.getTypeStoreSize(getLoadStoreType(&instruction)));
    lost += bankConflictsOf({addresses, UINT64_MAX, bytes, instruction.mayWriteToMemory()}, banks);
  }
  return lost;
}

} // namespace lh::amd
