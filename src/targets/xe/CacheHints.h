// The way of a cache hint: from an XeGPU op, over XeVM and the metadata of a call, into SPIR-V.
#pragma once

#include "targets/xe/Passes.h"

namespace llvm {
class Module;
} // namespace llvm

namespace lh::xe {

/// Of a block access. At most one of the two is set.
struct CacheControl {
  /// Fails if the hardware has no such policy. A level without a hint keeps its usual one.
  static FailureOr<CacheControl> of(Operation *access);

  xevm::LoadCacheControlAttr load;
  xevm::StoreCacheControlAttr store;
};

/// Hands the `cache_control` of an XeVM op on to the call that takes its place.
void passCacheControl(Operation *from, LLVM::CallOp call);

/// Moves the calls' hints to their pointers, where Intel's compiler looks for them, and lets LLVM's
/// back end use the extension.
void decorateHintedPointers(llvm::Module &module);

/// SPIR-V tools from before 2024 refuse a module with that extension.
struct SplitSpirv {
  explicit SplitSpirv(const std::vector<uint32_t> &words);
  /// Adds the hints to the text of `plain`, as numbers that any assembler takes.
  std::string withHints(const std::string &plainText) const;

  std::vector<uint32_t> plain;
  /// For each: the pointer's id, the decoration, the level and the policy.
  std::vector<std::array<uint32_t, 4>> hints;
};

} // namespace lh::xe
