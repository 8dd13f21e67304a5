#pragma once

#include "sim/AddressSpace.h"
#include "sim/xe/Program.h"

namespace lh::sim::xe {

constexpr uint64_t mostLocalBytes = 128 << 10;

struct Kernel {
  EntryPoint entry;
  Program program;
  uint32_t maxGroupSize = 0;
  bool allowsHugeBuffers = false;

  /// Of its variables, without its arguments.
  uint64_t localBytes() const;
};

/// The variables in global and constant memory that a module's kernels share.
struct ModuleVariables {
  ModuleVariables() = default;
  ModuleVariables(const ModuleVariables &) = delete;
  ~ModuleVariables();

  std::map<Id, std::shared_ptr<Allocation>> byId;
};

class Module {
public:
  /// `binary` is SPIR-V, or a file from Intel's compiler that has the SPIR-V in it. Throws `Fault`,
  /// whose text is the build log.
  Module(std::string_view binary, std::string buildFlags, const Specialiser &specialiser);

  std::map<std::string, Kernel> kernels;
  /// Those that it exports, by name.
  std::map<std::string, std::shared_ptr<Allocation>> exported;

private:
  void addKernel(const SpirvModule &source, const std::string &name, const std::string &buildFlags);

  ModuleVariables variables;
};

} // namespace lh::sim::xe
