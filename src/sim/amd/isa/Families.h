#pragma once

// The instructions, as AMD's "CDNA3 Instruction Set Architecture" and its successor describe them.

#include "sim/amd/Wave.h"

#include <bit>

namespace lh::sim::amd {

void addControl(InstructionSet &set);
void addScalarArithmetic(InstructionSet &set);
void addIntegers(InstructionSet &set);
void addFloats(InstructionSet &set, Chip chip);
void addLaneExchanges(InstructionSet &set);
void addGlobalMemory(InstructionSet &set);
void addLds(InstructionSet &set);
void addMatrices(InstructionSet &set, Chip chip);

// Arithmetic is given as a function on one lane's values, whose types say what the operands are. A
// `bool` is the lane's bit of a mask, or in a scalar instruction SCC.

using Half = _Float16;

/// A result, and a second one of a single bit.
template <typename T>
struct WithFlag {
  T value;
  bool flag;
};

template <typename T>
constexpr Format formatOf = {sizeof(T), std::is_floating_point_v<T> || std::is_same_v<T, Half>};

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 8, uint64_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint16_t>>;

template <typename T>
T fromBits(uint64_t bits) {
  if constexpr (std::is_same_v<T, bool>)
    return bits != 0;
  else
    return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
}

template <typename T>
uint64_t toBits(T value) {
  return std::bit_cast<BitsOf<T>>(value);
}

/// The types of a lambda.
template <typename Function>
struct Signature : Signature<decltype(&Function::operator())> {};
template <typename Class, typename Returned, typename... Taken>
struct Signature<Returned (Class::*)(Taken...) const> {
  using Result = Returned;
  static constexpr size_t count = sizeof...(Taken);
  static constexpr std::array<Format, count> formats = {formatOf<Taken>...};

  /// `bitsOf(i)` gives the bits of source i.
  template <typename Function, typename Source>
  static Result call(const Function &function, Source bitsOf) {
    return [&]<size_t... index>(std::index_sequence<index...>) {
      return function(fromBits<Taken>(bitsOf(index))...);
    }(std::index_sequence_for<Taken...>());
  }
};

template <typename T>
constexpr bool hasFlag = requires(T result) { result.flag; };

/// `width` bits from `offset` on, extended as `T` is.
template <typename T>
T bitField(T value, uint32_t offset, uint32_t width) {
  constexpr uint32_t all = 8 * sizeof(T);
  if (width == 0 || width >= all)
    return width == 0 ? 0 : value >> offset;
  return static_cast<T>(static_cast<std::make_unsigned_t<T>>(value >> offset) << (all - width)) >>
         (all - width);
}

/// These three give -1 where there is no such bit.
template <typename T>
int32_t zerosAbove(T bits) {
  return bits ? std::countl_zero(bits) : -1;
}
template <typename T>
int32_t zerosBelow(T bits) {
  return bits ? std::countr_zero(bits) : -1;
}
template <typename T>
int32_t signBitsOf(T value) {
  return zerosAbove(static_cast<std::make_unsigned_t<T>>(value < 0 ? ~value : value));
}

template <typename T>
T reversed(T bits) {
  T result = 0;
  for (size_t i = 0; i < 8 * sizeof(T); ++i)
    result = result << 1 | (bits >> i & 1);
  return result;
}

} // namespace lh::sim::amd
