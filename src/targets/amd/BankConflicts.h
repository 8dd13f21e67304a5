#pragma once

#include <cstdint>

namespace llvm {
class Function;
} // namespace llvm

namespace lh::amd {

/// The cycles that a kernel's first wave loses to bank conflicts, if it runs each of its reads and
/// writes of LDS once. What an address takes from a loop, an argument or memory counts as zero.
int64_t countBankConflicts(llvm::Function &kernel, uint32_t banks);

} // namespace lh::amd
