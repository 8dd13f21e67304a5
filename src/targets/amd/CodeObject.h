#pragma once

#include "targets/Target.h"

namespace lh::amd {

/// From LLVM IR to assembly, and from that text to the linked code object.
Translator isaTranslator();

/// Why no code object can be linked here; empty if one can.
std::string missingLinker();

} // namespace lh::amd
