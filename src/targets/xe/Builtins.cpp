#include "targets/xe/Builtins.h"

#include "support/Text.h"

namespace lh::xe {

Value callBuiltin(ImplicitLocOpBuilder &b, const std::string &name, const std::string &parameters,
                  Type result, ValueRange arguments) {
  return callSymbol(b, cat("_Z", name.size(), name, parameters), result, arguments);
}

Value callSymbol(ImplicitLocOpBuilder &b, const std::string &symbol, Type result,
                 ValueRange arguments) {
  auto module = b.getInsertionBlock()->getParentOp()->getParentOfType<gpu::GPUModuleOp>();
  auto callee = module.lookupSymbol<LLVM::LLVMFuncOp>(symbol);
  if (!callee) {
    auto top = ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody());
    callee = LLVM::LLVMFuncOp::create(
        top, symbol,
        LLVM::LLVMFunctionType::get(result ? result : b.getType<LLVM::LLVMVoidType>(),
                                    llvm::to_vector(arguments.getTypes())));
    callee.setCConv(LLVM::CConv::SPIR_FUNC);
    callee.setConvergent(true);
    callee.setNoUnwind(true);
  }
  auto call = LLVM::CallOp::create(b, callee, arguments);
  call.setCConv(LLVM::CConv::SPIR_FUNC);
  return call.getResult();
}

} // namespace lh::xe
