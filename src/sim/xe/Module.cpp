#include "sim/xe/Module.h"

#include "sim/xe/translate/Translator.h"

#include <elf.h>

namespace lh::sim::xe {

uint64_t Kernel::localBytes() const {
  uint64_t sum = 0;
  for (const LocalVariable &variable : program.locals)
    sum += variable.bytes;
  return sum;
}

ModuleVariables::~ModuleVariables() {
  for (const auto &[id, allocation] : byId)
    release(allocation->address);
}

/// Empty if the file has no such section.
static std::string_view elfSection(std::string_view file, std::string_view name) {
  auto read = [&]<typename T>(T value, uint64_t offset) {
    file.copy(reinterpret_cast<char *>(&value), sizeof value, offset);
    return value;
  };
  auto header = read(Elf64_Ehdr(), 0);
  auto section = [&](uint64_t index) {
    return read(Elf64_Shdr(), header.e_shoff + index * header.e_shentsize);
  };
  std::string_view names = file.substr(section(header.e_shstrndx).sh_offset);
  for (uint64_t index = 0; index < header.e_shnum; ++index) {
    Elf64_Shdr each = section(index);
    if (names.substr(each.sh_name, names.find('\0', each.sh_name) - each.sh_name) == name)
      return file.substr(each.sh_offset, each.sh_size);
  }
  return {};
}

Module::Module(std::string_view binary, std::string buildFlags, const Specialiser &specialiser) {
  try {
    if (binary.starts_with(ELFMAG)) {
      buildFlags = elfSection(binary, ".misc.buildOptions");
      binary = elfSection(binary, ".spv");
      if (binary.empty())
        unsupported("machine code is not simulated, and the binary has no section .spv");
    }
    std::vector<uint32_t> words(binary.size() / 4);
    binary.copy(reinterpret_cast<char *>(words.data()), 4 * words.size());
    SpirvModule source(words, specialiser);
    for (const auto &[name, entry] : source.entryPoints)
      addKernel(source, name, buildFlags);
    for (const auto &[id, global] : source.globals) {
      const Decorations &decorations = source.decorationsOf(id);
      if (global.opcode != Op::OpVariable || decorations.linkName.empty() || decorations.imported)
        continue;
      Program unused;
      Translator(source, variables, unused).valueOf(id);
      if (variables.byId.contains(id))
        exported[decorations.linkName] = variables.byId[id];
    }
  } catch (const std::out_of_range &) {
    fault(Problem::InvalidModule,
          "the module is not valid: it lacks an operand, or uses an id that it does not define");
  }
}

void Module::addKernel(const SpirvModule &source, const std::string &name,
                       const std::string &buildFlags) try {
  auto hasFlag = [&](const char *flag) { return buildFlags.find(flag) != std::string::npos; };
  Kernel &kernel = kernels[name];
  kernel.entry = source.entryPoints.at(name);
  uint32_t lanes = kernel.entry.subgroupSize ? kernel.entry.subgroupSize : narrowLanes;
  if (lanes != narrowLanes && lanes != mostLanes)
    unsupported("it wants subgroups of ", lanes, "; these GPUs have 16 or 32");
  bool largeRegisters = hasFlag("-opt-large-register-file") || hasFlag("-256-GRF-per-thread");
  kernel.maxGroupSize = std::min(1024U, lanes * (largeRegisters ? 32 : 64));
  kernel.allowsHugeBuffers = hasFlag("-greater-than-4GB-buffer-required");

  Program &program = kernel.program;
  program.name = name;
  program.lanes = static_cast<int>(lanes);
  Translator(source, variables, program).translateKernel(kernel.entry);
  if (!program.needsNarrowSubgroups.empty() && kernel.entry.subgroupSize != narrowLanes) {
    Finding finding = {.problem = Problem::BlockRule,
                       .cause = program.needsNarrowSubgroups +
                                " needs a kernel that requires subgroups of 16",
                       .kernel = name};
    // Left to itself, Intel's compiler chooses 16 for such a kernel.
    if (kernel.entry.subgroupSize != 0)
      throw Fault(finding);
    breach(finding, "");
  }
  if (kernel.localBytes() > mostLocalBytes)
    fault(Problem::Usage, "it has ", kernel.localBytes(), " bytes of local memory, and there are ",
          mostLocalBytes);
} catch (Fault &error) {
  error.finding.kernel = name;
  throw Fault(error.finding);
}

} // namespace lh::sim::xe
