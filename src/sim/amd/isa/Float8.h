#pragma once

#include "sim/amd/Instruction.h"
#include "workload/DType.h"

namespace lh::sim::amd {

/// What a chip means by fp8, or by bf8.
inline DType float8Of(Chip chip, bool isBf8) {
  if (chip == Chip::Gfx942)
    return isBf8 ? DType::F8E5M2FNUZ : DType::F8E4M3FNUZ;
  return isBf8 ? DType::F8E5M2 : DType::F8E4M3;
}

/// The value of each byte.
inline std::array<float, 256> valuesOf(DType type) {
  std::array<float, 256> values;
  for (size_t i = 0; i < values.size(); ++i) {
    auto byte = static_cast<std::byte>(i);
    values[i] = static_cast<float>(loadValue(type, &byte));
  }
  return values;
}

} // namespace lh::sim::amd
