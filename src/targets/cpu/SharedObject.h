#pragma once

#include "targets/Target.h"

namespace lh::cpu {

/// Makes the program's file, from the functions that its launches name. Each gets the one signature
/// of docs/reference/formats.md. Returns the assembly, if that is `wanted`.
std::string makeSharedObject(Translation &translation, const std::string &pipeline, bool wanted);

/// Of a CPU's feature, from its name in Linux, which is the one that a bundle has.
std::string nameInLlvm(std::string feature);

} // namespace lh::cpu
