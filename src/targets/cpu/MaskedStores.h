#pragma once

namespace llvm {
class Module;
}

namespace lh::cpu {

/// Turns each masked store of a single integer into a plain one. With AVX-512, LLVM 22 does so
/// itself, but forgets a truncation before it and overwrites the neighbours (llvm-project 179489).
void unmaskSingleStores(llvm::Module &module);

} // namespace lh::cpu
