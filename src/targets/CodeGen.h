#pragma once

#include "support/Files.h"

#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace lh {

struct Machine {
  std::string triple, cpu, features;
  /// Of the back end.
  bool optimize;
};

/// Runs the LLVM passes of `pipeline`, spelled as for `opt -passes`. The caller has registered
/// the back end. Both throw `CompileError`.
void optimizeLlvm(llvm::Module &module, const Machine &machine, const std::string &pipeline);
enum class CodeForm { Object, Assembly };
std::string generateCode(llvm::Module &module, const Machine &machine, CodeForm form);

/// Empty if there is none.
fs::path findLinker();
/// Throws `Error` if there is no linker, and `CompileError` with what it says if it fails.
std::string linkSharedObject(const std::string &object, std::vector<std::string> flags);

} // namespace lh
