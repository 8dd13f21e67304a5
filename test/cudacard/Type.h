#pragma once

// The types that an opcode names, and what the arithmetic of all of them shares.

#include "cudacard/Machine.h"

namespace cudacard {

/// Holds any operand, signed or not.
__extension__ using Wide = __int128;
using Real = long double;
/// To a whole number.
using Rounding = Real (*)(Real);

struct Type {
  explicit Type(const std::string &name);

  bool isFloat() const { return fractionBits > 0; }
  uint64_t cut(Wide value) const { return uint64_t(value) << (64 - bits) >> (64 - bits); }
  Wide integer(uint64_t raw) const {
    return isSigned ? Wide(int64_t(raw << (64 - bits)) >> (64 - bits)) : Wide(cut(raw));
  }
  Wide least() const { return isSigned ? -(Wide(1) << (bits - 1)) : 0; }
  Wide most() const { return least() + (Wide(1) << bits) - 1; }
  double real(uint64_t raw) const;
  /// Of a float. Every NaN becomes the one with all bits but the sign set.
  uint64_t encode(Real value, Rounding rounding) const;
  uint64_t encode(double value) const;

  /// Of one element; a type such as f16x2 is a pair.
  int bits, fractionBits = 0;
  bool isSigned, isPair;
};

/// The first operand gets `compute` of the next four.
Step assigning(const Instruction &in, auto compute) {
  std::array<Term, 5> terms;
  for (size_t i = 0; i < in.operands.size(); ++i)
    terms.at(i) = in.operands[i][0];
  return always([=](Thread &t) {
    t.registers[terms[0].reg] = compute(t[terms[1]], t[terms[2]], t[terms[3]], t[terms[4]]);
  });
}

/// The same of three, for each half of a pair by itself.
Step assigningEach(const Instruction &in, Type type, auto compute) {
  if (!type.isPair)
    return assigning(
        in, [=](uint64_t a, uint64_t b, uint64_t c, uint64_t) { return compute(a, b, c); });
  return assigning(in, [=](uint64_t a, uint64_t b, uint64_t c, uint64_t) {
    return compute(a, b, c) | compute(a >> 16, b >> 16, c >> 16) << 16;
  });
}

/// Each is empty for an instruction that it does not know.
Step floatStep(const Instruction &in, Type type);
Step convertStep(const Instruction &in, Type from);
Step integerStep(const Instruction &in, Type type);

} // namespace cudacard
