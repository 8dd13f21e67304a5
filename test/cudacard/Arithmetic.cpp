// What a thread computes in its own registers: here moves and comparisons, which all types have.

#include "cudacard/Type.h"

#include <cmath>

namespace cudacard {
namespace {

Step moveStep(const Instruction &in, Type type) {
  if (in.operands[0].size() == 1 && in.operands[1].size() == 1)
    return assigning(in, [=](uint64_t a, auto...) { return type.cut(a); });
  return always([&to = in.operands[0], &from = in.operands[1], type](Thread &t) {
    auto part = [](uint64_t value, int bits) { return value << (64 - bits) >> (64 - bits); };
    int fromBits = type.bits / from.size(), toBits = type.bits / to.size();
    uint64_t whole = 0;
    for (size_t i = 0; i < from.size(); ++i)
      whole |= part(t[from[i]], fromBits) << i * fromBits;
    for (size_t i = 0; i < to.size(); ++i)
      t.registers[to[i].reg] = part(whole >> i * toBits, toBits);
  });
}

Step compareStep(const Instruction &in, Type type) {
  if (in.words.size() != 3)
    return {};
  const std::string &test = in.words[1];
  auto among = [&](std::string_view tests) { return tests.find(test.substr(0, 2)) != tests.npos; };
  bool less = among("lt le lo ls ne nu"), equal = among("eq le ge ls hs nu"),
       greater = among("gt ge hi hs ne nu"), unordered = test.back() == 'u' || test == "nan";
  auto holds = [=](uint64_t a, uint64_t b) {
    std::partial_ordering order =
        type.isFloat() ? type.real(a) <=> type.real(b) : type.integer(a) <=> type.integer(b);
    if (order == std::partial_ordering::unordered)
      return unordered;
    return (less && order < 0) || (equal && order == 0) || (greater && order > 0);
  };
  // A second predicate is for the upper half of a pair, or else the opposite of the first.
  return always(
      [holds, type, &to = in.operands[0], a = in.operands[1][0], b = in.operands[2][0]](Thread &t) {
        t.registers[to[0].reg] = holds(t[a], t[b]);
        if (to.size() > 1)
          t.registers[to[1].reg] = type.isPair ? holds(t[a] >> 16, t[b] >> 16) : !holds(t[a], t[b]);
      });
}

} // namespace

Step arithmeticStep(const Instruction &in) {
  const std::string &name = in.words[0];
  if (in.operands.size() < 2 || in.words.size() < 2)
    return {};
  Type type(in.words.back());
  // An address is the same number in every space.
  if (name == "mov" || name == "cvta")
    return moveStep(in, type);
  if (name == "selp")
    return assigning(
        in, [=](uint64_t a, uint64_t b, uint64_t c, uint64_t) { return type.cut(c & 1 ? a : b); });
  if (name == "testp" && in.has("infinite"))
    return assigning(in, [=](uint64_t a, auto...) { return std::isinf(type.real(a)); });
  if (name == "cvt")
    return convertStep(in, type);
  if (name == "setp")
    return compareStep(in, type);
  return type.isFloat() ? floatStep(in, type) : integerStep(in, type);
}

} // namespace cudacard
