#pragma once

// What the instructions for all memories share.

#include "sim/Scalars.h"
#include "sim/amd/isa/Families.h"

#include <cstring>

namespace lh::sim::amd {

/// How one lane's bytes lie in its registers.
struct Transfer {
  uint32_t bytes;
  bool isSigned = false;
  /// A half of the register, whose other half stays as it is.
  Part part = Part::Whole;

  void toRegisters(Wave &wave, uint32_t first, int lane, const std::byte *data) const {
    if (bytes >= 4) {
      for (uint32_t word = 0; word < bytes / 4; ++word)
        std::memcpy(&wave.vectors[first + word][lane], data + 4 * word, 4);
      return;
    }
    uint32_t value = 0, &target = wave.vectors[first][lane];
    std::memcpy(&value, data, bytes);
    if (isSigned)
      value = bitField<int32_t>(value, 0, 8 * bytes);
    if (part == Part::Whole)
      target = value;
    else
      target = part == Part::Word0 ? (target & 0xFFFF0000) | (value & 0xFFFF)
                                   : (target & 0xFFFF) | value << 16;
  }

  std::array<std::byte, 16> fromRegisters(const Wave &wave, uint32_t first, int lane) const {
    std::array<uint32_t, 4> words = {};
    for (uint32_t word = 0; word < (bytes + 3) / 4; ++word)
      words[word] = wave.vectors[first + word][lane] >> (part == Part::Word1 ? 16 : 0);
    return std::bit_cast<std::array<std::byte, 16>>(words);
  }
};

/// What an atomic instruction does. Without a combiner, it swaps if it finds the value expected.
struct Atomic {
  std::optional<Combiner> combiner;
  Scalar type;
  /// It works on two halves at once.
  bool isPacked = false;

  uint32_t bytes() const { return isPacked ? 4 : bytesOf(type); }
  /// Returns the old value.
  uint64_t apply(std::byte *memory, uint64_t value, uint64_t expected) const {
    uint64_t old = 0, result = value;
    std::memcpy(&old, memory, bytes());
    if (isPacked)
      result = combine(*combiner, type, old & 0xFFFF, value & 0xFFFF) |
               combine(*combiner, type, old >> 16, value >> 16) << 16;
    else if (combiner)
      result = combine(*combiner, type, old, value);
    if (combiner || old == expected)
      std::memcpy(memory, &result, bytes());
    return old;
  }
};

} // namespace lh::sim::amd
