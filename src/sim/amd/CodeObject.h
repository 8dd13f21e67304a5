#pragma once

#include "sim/AddressSpace.h"
#include "sim/amd/Instruction.h"

#include <llvm/Support/AMDHSAKernelDescriptor.h>

namespace lh::sim::amd {

struct Argument {
  uint32_t offset, size;
  /// The metadata's `.value_kind`.
  std::string kind;

  bool isHidden() const { return kind.starts_with("hidden_"); }
};

class CodeObject;

struct Kernel {
  const CodeObject *code;
  std::string name;
  llvm::amdhsa::kernel_descriptor_t descriptor;
  uint64_t entry;
  std::vector<Argument> arguments;
  uint32_t argumentBytes, mostThreads;
  /// Of its narrowest write to LDS and to global memory.
  std::array<uint32_t, 2> granules;
};

/// A linked ELF file for gfx942 or gfx950, loaded into the device's memory.
class CodeObject {
public:
  /// Throws `Fault`.
  explicit CodeObject(std::string_view file);
  CodeObject(const CodeObject &) = delete;
  ~CodeObject();

  /// Of a file that comes as a bare pointer. Throws `Fault` unless it starts as such a file does.
  static std::string_view fileAt(const void *image);

  /// Null if no instruction starts at this address within the file.
  const Instruction *instructionAt(uint64_t address) const;

  struct Variable {
    uint64_t address, bytes;
  };

  Chip chip;
  std::shared_ptr<Allocation> image;
  std::map<std::string, Kernel> kernels;
  /// Its symbols, with addresses within the file.
  std::map<std::string, Variable> symbols;

private:
  class Reader;
  /// In the order of their addresses.
  std::vector<Instruction> instructions;
};

} // namespace lh::sim::amd
