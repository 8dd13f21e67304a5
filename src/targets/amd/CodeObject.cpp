#include "targets/amd/CodeObject.h"

#include "config/Arch.h"
#include "targets/CodeGen.h"
#include "targets/amd/BankConflicts.h"
#include "targets/amd/IsaStatistics.h"

#include <llvm/Config/Targets.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>
#include <mlir/Target/LLVM/ROCDL/Utils.h>

namespace lh::amd {
namespace {

Machine machineOf(const Json &arch) {
#if LLVM_HAS_AMDGPU_TARGET
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmParser();
  LLVMInitializeAMDGPUAsmPrinter();
#endif
  std::string chip = plainText(member(arch, "chip"));
  if (chip != "gfx942" && chip != "gfx950")
    badInput({cat("arch ", plainText(member(arch, "name")))},
             "'chip' must be gfx942 or gfx950, and is ", member(arch, "chip"));
  return {"amdgcn-amd-amdhsa", chip, "", /*optimize=*/true};
}

/// The code object is made from the very text that `lh dump` prints. False if that does not
/// assemble; the assembler has then said why.
bool setCode(Translation &translation, const std::string &assembly) {
  if (std::string missing = missingLinker(); !missing.empty())
    throw Error(ExitCode::Missing, missing);
  Machine machine = machineOf(translation.arch);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  auto object = mlir::ROCDL::assembleIsa(assembly, machine.triple, machine.cpu, "", [&] {
    return mlir::emitError(mlir::UnknownLoc::get(&context));
  });
  if (mlir::failed(object) || object->empty())
    return false;
  // Without the flag, a call into AMD's device library, which is not there, would link.
  translation.program.setCode(
      "kernels.hsaco", linkSharedObject({object->begin(), object->end()}, {"--no-undefined"}));
  translation.program.kernel.update(
      statisticsOf(assembly, std::llround(archNumber(translation.arch, "lds_bytes"))));
  translation.program.kernel["isa_for"] = machine.cpu;
  return true;
}

/// Left alone, LLVM would print an error of its back end and end the process.
std::string generateAssembly(llvm::Module &module, const Machine &machine) {
  std::string errors;
  module.getContext().setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo *diagnostic, void *into) {
        if (diagnostic->getSeverity() != llvm::DS_Error)
          return;
        llvm::raw_string_ostream stream(*static_cast<std::string *>(into));
        llvm::DiagnosticPrinterRawOStream printer(stream);
        diagnostic->print(printer);
        stream << '\n';
      },
      &errors);
  std::string assembly = generateCode(module, machine, CodeForm::Assembly);
  module.getContext().setDiagnosticHandlerCallBack(nullptr);
  if (!errors.empty())
    throw CompileError(trim(errors));
  return assembly;
}

std::string translate(Translation &translation, bool) {
  llvm::Module &module = *translation.llvm;
  Machine machine = machineOf(translation.arch);
  constexpr uint32_t codeObjectVersion = 500; // every ROCm that knows these cards loads it
  module.setModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", codeObjectVersion);
  optimizeLlvm(module, machine, "default<O3>");
  std::map<std::string, int64_t> conflicts;
  for (llvm::Function &function : module)
    conflicts[function.getName().str()] = countBankConflicts(
        function, static_cast<uint32_t>(archNumber(translation.arch, "lds_banks")));
  std::string assembly = generateAssembly(module, machine);
  if (!setCode(translation, assembly))
    throw CompileError("LLVM cannot assemble the code that it has made");
  Json &kernel = translation.program.kernel;
  kernel["bank_conflicts"] = conflicts[kernel.value("entry", "")];
  return assembly;
}

void resume(Translation &translation, const fs::path &file) {
  if (!setCode(translation, readFile(file)))
    badInput({file}, "this is no assembly for ", plainText(member(translation.arch, "chip")),
             "; start from what 'lh dump --stage isa' prints");
}

} // namespace

Translator isaTranslator() { return {"isa", "s", translate, resume}; }

std::string missingLinker() {
  return findLinker().filename() == "ld.lld"
             ? ""
             : "an AMD kernel is linked by ld.lld, which was not found; install lld";
}

} // namespace lh::amd
