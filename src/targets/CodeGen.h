#pragma once

#include <string>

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

} // namespace lh
