#include "targets/cpu/SharedObject.h"

#include "targets/CodeGen.h"
#include "targets/cpu/Groups.h"
#include "targets/cpu/MaskedStores.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace lh::cpu {

/// Puts in the function's place one that reads its arguments from an array of 64-bit words.
static void packArguments(llvm::Function &function) {
  std::string name = function.getName().str();
  function.setName(name + ".body");
  llvm::IRBuilder<> b(function.getContext());
  llvm::Function *entry =
      llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), b.getPtrTy(), false),
                             llvm::Function::ExternalLinkage, name, function.getParent());
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", entry));
  llvm::SmallVector<llvm::Value *> arguments;
  for (const llvm::Argument &argument : function.args())
    arguments.push_back(
        b.CreateLoad(argument.getType(),
                     b.CreateConstGEP1_64(b.getInt64Ty(), entry->getArg(0), argument.getArgNo())));
  b.CreateCall(&function, arguments);
  b.CreateRetVoid();
}

/// X86 calls this even to move a bf16 from one block to another, and no library here has it.
constexpr auto roundingToBf16 = R"(
  define hidden float @__truncsfbf2(float %value) nounwind {
    %bits = bitcast float %value to i32
    %kept = lshr i32 %bits, 16
    %odd = and i32 %kept, 1
    %half = add i32 %odd, 32767
    %sum = add i32 %bits, %half
    %rounded = lshr i32 %sum, 16
    %quiet = or i32 %kept, 64
    %nan = fcmp uno float %value, %value
    %result = select i1 %nan, i32 %quiet, i32 %rounded
    %register = bitcast i32 %result to float
    ret float %register
  })";

static bool hasBf16(llvm::Module &module) {
  return llvm::any_of(module, [](llvm::Function &function) {
    return llvm::any_of(llvm::instructions(function), [](llvm::Instruction &instruction) {
      return instruction.getType()->getScalarType()->isBFloatTy();
    });
  });
}

std::string nameInLlvm(std::string feature) {
  if (feature.starts_with("amx_"))
    return replaceAll(feature, "_", "-");
  std::erase(feature, '_');
  return feature;
}

/// The architecture's own, and of its dot products those that the code uses.
static std::vector<std::string> featuresOf(const llvm::Module &module, const Json &arch) {
  std::vector<std::string> features;
  for (const Json &feature : member(arch, "features"))
    features.push_back(plainText(feature));
  for (const Json &feature : member(arch, "dot_products"))
    if (llvm::any_of(module, [&](const llvm::Function &function) {
          return function.isIntrinsic() && featureAdds(plainText(feature), function.getName());
        }))
      features.push_back(plainText(feature));
  return features;
}

std::string makeSharedObject(Translation &translation, const std::string &pipeline, bool wanted) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  llvm::Module &module = *translation.llvm;
  std::vector<std::string> features = featuresOf(module, translation.arch), flags;
  flags.reserve(features.size());
  for (const std::string &feature : features)
    flags.push_back('+' + nameInLlvm(feature));

  for (llvm::Function &function : module)
    if (!function.isDeclaration()) {
      function.setLinkage(llvm::Function::InternalLinkage);
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
  for (bundle::Launch &launch : translation.program.launches) {
    llvm::Function *function = module.getFunction(launch.entry);
    if (!function)
      throw CompileError(cat("the module has no kernel '", launch.entry, "'"));
    if (function->hasInternalLinkage())
      packArguments(*function);
    launch.cpuFeatures = features;
  }
  // The instructions are only those that the bundle names; the CPU's own name only tunes.
  for (llvm::Function &function : module) {
    function.addFnAttr(llvm::Attribute::NoUnwind);
    function.addFnAttr("tune-cpu", translation.arch.value("tune", "generic"));
    function.addFnAttr("prefer-vector-width", "512");
  }

  Machine machine{"x86_64-unknown-linux-gnu", "x86-64", join(flags, ","), /*optimize=*/true};
  optimizeLlvm(module, machine, pipeline);
  unmaskSingleStores(module);
  std::string assembly =
      wanted ? generateCode(*llvm::CloneModule(module), machine, CodeForm::Assembly) : "";
  if (hasBf16(module)) {
    llvm::SMDiagnostic problem;
    llvm::parseAssemblyInto(llvm::MemoryBufferRef(roundingToBf16, "bf16"), &module, nullptr,
                            problem);
  }
  translation.program.setCode("kernels.so",
                              linkSharedObject(generateCode(module, machine, CodeForm::Object),
                                               {"-s", "-z", "noexecstack"}));
  return assembly;
}

} // namespace lh::cpu
