#pragma once

// Scalars whose type is known only at run time, held as the low bits of a word.

#include <bit>
#include <cstdint>

namespace lh::sim {

enum class Scalar : uint8_t { I8, I16, I32, I64, F16, BF16, F32, F64 };

constexpr bool isFloat(Scalar type) { return type >= Scalar::F16; }
constexpr uint32_t bytesOf(Scalar type) {
  constexpr uint8_t bytes[] = {1, 2, 4, 8, 2, 2, 4, 8};
  return bytes[static_cast<int>(type)];
}
constexpr uint32_t bitsOf(Scalar type) { return 8 * bytesOf(type); }
constexpr Scalar integerOf(uint64_t bytes) { return Scalar(std::countr_zero(bytes)); }
constexpr uint64_t allOnes(Scalar type) { return UINT64_MAX >> (64 - bitsOf(type)); }
constexpr int64_t signedValue(uint64_t bits, Scalar type) {
  return int64_t(bits << (64 - bitsOf(type))) >> (64 - bitsOf(type));
}

/// Calls `body` with a zero of the unsigned type of that size.
template <typename Body>
auto withUnsigned(uint64_t bytes, Body body) {
  if (bytes == 4)
    return body(uint32_t());
  if (bytes == 8)
    return body(uint64_t());
  if (bytes == 2)
    return body(uint16_t());
  return body(uint8_t());
}

inline uint16_t toBrainFloat(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return value != value ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

/// In the order of SPIR-V's rounding modes.
enum class Rounding { NearestEven, TowardZero, Up, Down };

/// An integer is read as signed.
double decode(uint64_t bits, Scalar type);
/// Rounds to the nearest. An integer type takes a whole number that it can hold.
uint64_t encode(double value, Scalar type);
/// To a float type, with one rounding.
uint64_t encode(long double value, Scalar type, Rounding rounding);
long double roundToWhole(long double value, Rounding rounding);

/// What reductions, scans and atomics do with two values.
enum class Combiner {
  Add,
  Subtract,
  Multiply,
  Least,
  Most,
  UnsignedLeast,
  UnsignedMost,
  And,
  Or,
  Xor,
  Replace
};
uint64_t combine(Combiner combiner, Scalar type, uint64_t x, uint64_t y);
uint64_t identityOf(Combiner combiner, Scalar type);

} // namespace lh::sim
