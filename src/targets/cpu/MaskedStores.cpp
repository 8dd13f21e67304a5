#include "targets/cpu/MaskedStores.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace lh::cpu {

static void unmaskIfSingle(llvm::IntrinsicInst &store) {
  llvm::Value *vector = store.getArgOperand(0);
  llvm::APInt lanes = llvm::possiblyDemandedEltsInMask(store.getArgOperand(2));
  if (!vector->getType()->isIntOrIntVectorTy() || !lanes.isPowerOf2() ||
      !llvm::isa<llvm::Constant>(store.getArgOperand(2)))
    return;
  llvm::IRBuilder<> b(&store);
  llvm::Value *element = b.CreateExtractElement(vector, lanes.logBase2());
  b.CreateAlignedStore(
      element, b.CreateConstGEP1_32(element->getType(), store.getArgOperand(1), lanes.logBase2()),
      llvm::Align(1));
  store.eraseFromParent();
}

void unmaskSingleStores(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      if (auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
          call && call->getIntrinsicID() == llvm::Intrinsic::masked_store)
        unmaskIfSingle(*call);
}

} // namespace lh::cpu
