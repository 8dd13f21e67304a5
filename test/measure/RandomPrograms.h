#pragma once

#include <cstdint>
#include <string>

namespace lh::testing {

/// One to four layers of a network, at odd sizes, in `dtype`: f32, f16 or bf16. The result does not
/// depend on an op whose location is named "neutral", other than by rounding.
std::string randomProgram(uint64_t seed, const std::string &dtype);

} // namespace lh::testing
