#include "targets/xe/Spirv.h"

#include "targets/CodeGen.h"
#include "targets/xe/CacheHints.h"
#include "worker/Pool.h"

#include <cstring>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/TargetSelect.h>
#include <spirv-tools/libspirv.hpp>

namespace lh::xe {
namespace {

using Words = std::vector<uint32_t>;

struct Tools : spvtools::SpirvTools {
  Tools() : SpirvTools(SPV_ENV_UNIVERSAL_1_4) {
    SetMessageConsumer([this](spv_message_level_t, const char *, const spv_position_t &position,
                              const char *message) {
      at = position;
      problem = message;
    });
  }
  spv_position_t at = {};
  std::string problem;
};

Words wordsOf(const std::string &bytes) {
  Words words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint32_t));
  return words;
}

void addBuildFlag(bundle::Program &program, const std::string &flag) {
  for (bundle::Launch &launch : program.launches)
    launch.buildFlags = trim(launch.buildFlags + ' ' + flag);
}

/// Unless it is told, the compiler for Xe3 chooses among seven sizes, and with them how many
/// subgroups a core holds.
void pinRegisters(bundle::Program &program) {
  for (bundle::Launch &launch : program.launches)
    if (launch.buildFlags.find("register-file") == std::string::npos &&
        launch.buildFlags.find("GRF") == std::string::npos)
      launch.buildFlags = trim(launch.buildFlags + " -cl-intel-128-GRF-per-thread");
}

void adopt(Translation &translation, const Words &words) {
  bundle::Program &program = translation.program;
  if (Tools tools; !tools.Validate(SplitSpirv(words).plain))
    throw CompileError("the SPIR-V is not valid: " + tools.problem);
  program.setCode("kernels.spv",
                  {reinterpret_cast<const char *>(words.data()), words.size() * sizeof(uint32_t)});
  auto isHuge = [](const bundle::Buffer &buffer) {
    return buffer.tensor.bytes() >= int64_t{1} << 32;
  };
  if (std::ranges::any_of(program.buffers, isHuge))
    addBuildFlag(program, "-ze-opt-greater-than-4GB-buffer-required");
  pinRegisters(program);
}

/// LLVM's back end keeps the ids of blocks in a static table that it never clears, by the address
/// of their function. A second module in one process can get the first one's ids.
Words generateInFreshProcess(llvm::Module &module, const Machine &machine) {
  Reply reply = runInWorkers(1, 1, INFINITY, [&](size_t) -> Json {
                  decorateHintedPointers(module);
                  return wordsOf(generateCode(module, machine, CodeForm::Object));
                }).front();
  if (reply.kind != Reply::Kind::Answered)
    throw CompileError("LLVM's SPIR-V back end " + reply.failure);
  return reply.message;
}

std::string translate(Translation &translation, bool wanted) {
  LLVMInitializeSPIRVTargetInfo();
  LLVMInitializeSPIRVTarget();
  LLVMInitializeSPIRVTargetMC();
  LLVMInitializeSPIRVAsmPrinter();
  // The driver's compiler optimises. LLVM's own passes would make integer widths that SPIR-V lacks;
  // these two only remove the one-element vectors, which it lacks as well.
  Machine machine{"spirv64v1.4-unknown-unknown", "", "", /*optimize=*/false};
  optimizeLlvm(*translation.llvm, machine, "function(instsimplify,dce)");
  Words words = generateInFreshProcess(*translation.llvm, machine);
  adopt(translation, words);
  if (!wanted)
    return "";
  SplitSpirv split(words);
  std::string text;
  Tools().Disassemble(split.plain, &text,
                      SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES | SPV_BINARY_TO_TEXT_OPTION_INDENT);
  return split.withHints(text);
}

/// Intel's compiler keeps the SPIR-V in what it builds. Anything else is returned as it is.
std::string withoutMachineCode(const std::string &contents) {
  auto object = llvm::object::ObjectFile::createELFObjectFile(llvm::MemoryBufferRef(contents, ""));
  if (!object) {
    llvm::consumeError(object.takeError());
    return contents;
  }
  for (const llvm::object::SectionRef &section : (*object)->sections())
    if (llvm::expectedToOptional(section.getName()) == ".spv")
      return llvm::expectedToOptional(section.getContents()).value_or("").str();
  return contents;
}

/// Takes the dump's text, a binary, or what Intel's compiler has built of one.
void resume(Translation &translation, const fs::path &file) {
  constexpr uint32_t magic = 0x07230203;
  std::string contents = readFile(file);
  if (contents.starts_with("\177ELF"))
    contents = withoutMachineCode(contents);
  Words words = wordsOf(contents);
  if (Tools tools; (words.empty() || words[0] != magic) && !tools.Assemble(contents, &words))
    badInput({file, int(tools.at.line) + 1, int(tools.at.column) + 1}, tools.problem);
  adopt(translation, words);
}

} // namespace

Translator spirvTranslator() { return {"spirv", "spvasm", translate, resume}; }

} // namespace lh::xe
