#include "payload/reference/Reference.h"
#include "compiler/Compiler.h"
#include "compiler/Registry.h"
#include "payload/Parse.h"
#include "targets/cpu/SharedObject.h"

#include <llvm/IR/Module.h>
#include <mlir/Target/LLVMIR/Export.h>

namespace lh {

bundle::Program compileReference(const Cut &cut) {
  payload::Parsed parsed(cut.payload);
  DialectRegistry registry;
  registerEverything(registry); // its pipelines name passes
  bundle::Program program = payload::lowerToReference(parsed.function, cut.signature);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> lowered =
      translateModuleToLLVMIR(*parsed.module, context, "reference");
  parsed.require(success(lowered != nullptr));
  // The check runs on the host, whatever the target.
  Json arch = {{"features", {"avx2", "f16c"}}};
  Translation translation{arch, lowered.get(), program};
  cpu::makeSharedObject(translation, "default<O2>", /*wanted=*/false);
  return program;
}

} // namespace lh
