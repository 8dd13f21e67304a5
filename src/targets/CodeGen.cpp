#include "targets/CodeGen.h"

#include "targets/Target.h"
#include "worker/Worker.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

namespace lh {

static std::unique_ptr<llvm::TargetMachine> adopt(llvm::Module &module, const Machine &machine) {
  llvm::Triple triple(machine.triple);
  std::string error;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target)
    throw CompileError(error);
  std::unique_ptr<llvm::TargetMachine> result(target->createTargetMachine(
      triple, machine.cpu, machine.features, {}, llvm::Reloc::PIC_, std::nullopt,
      machine.optimize ? llvm::CodeGenOptLevel::Aggressive : llvm::CodeGenOptLevel::None));
  module.setTargetTriple(triple);
  module.setDataLayout(result->createDataLayout());
  return result;
}

void optimizeLlvm(llvm::Module &module, const Machine &machine, const std::string &pipeline) {
  std::unique_ptr<llvm::TargetMachine> target = adopt(module, machine);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(target.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline))
    throw CompileError(llvm::toString(std::move(error)));
  passes.run(module, modules);
}

std::string generateCode(llvm::Module &module, const Machine &machine, CodeForm form) {
  std::unique_ptr<llvm::TargetMachine> target = adopt(module, machine);
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  if (target->addPassesToEmitFile(passes, stream, nullptr,
                                  form == CodeForm::Object ? llvm::CodeGenFileType::ObjectFile
                                                           : llvm::CodeGenFileType::AssemblyFile))
    throw CompileError("LLVM cannot generate code for " + machine.triple);
  passes.run(module);
  return code.str().str();
}

fs::path findLinker() {
  std::error_code ignored;
  for (const fs::path &path : {privateFolder() / "ld.lld", fs::path(LH_LLVM_TOOLS) / "ld.lld",
                               findProgram("ld.lld"), findProgram("ld")})
    if (fs::exists(path, ignored))
      return path;
  return {};
}

std::string linkSharedObject(const std::string &object, std::vector<std::string> flags) {
  fs::path linker = findLinker();
  if (linker.empty())
    throw Error(ExitCode::Missing,
                "a CPU kernel needs a linker, and neither ld.lld nor ld was found; install lld");
  TemporaryFolder folder;
  fs::path input = folder.path / "kernels.o", output = folder.path / "kernels.so";
  writeFile(input, object);
  flags.insert(flags.begin(), {linker, "-shared", "-o", output, input});
  constexpr double patienceSeconds = 3600; // the worker's own limit comes first
  if (ProgramOutput result = runProgram(flags, patienceSeconds); !result.succeeded)
    throw CompileError(result.text);
  return readFile(output);
}

} // namespace lh
