// What a thread computes in its own registers.

#include "cudacard/Machine.h"
#include "workload/DType.h"

#include <algorithm>
#include <cmath>

namespace cudacard {
namespace {

/// Holds any operand, signed or not, and a product's both halves.
__extension__ using Wide = __int128;

struct Type {
  explicit Type(const std::string &name)
      : bits(name == "pred" ? 1 : std::stoi(name.substr(name.find_first_of("123468")))),
        isSigned(name[0] == 's'),
        floating(name[0] == 'f' || name[1] == 'f' ? lh::parseDType(name.substr(0, name.find('x')))
                                                  : std::nullopt) {}

  uint64_t cut(Wide value) const { return uint64_t(value) << (64 - bits) >> (64 - bits); }
  Wide integer(uint64_t raw) const {
    return isSigned ? Wide(int64_t(raw << (64 - bits)) >> (64 - bits)) : Wide(cut(raw));
  }
  double real(uint64_t raw) const {
    return floating ? loadValue(*floating, reinterpret_cast<std::byte *>(&raw)) : integer(raw);
  }
  uint64_t encode(double value) const {
    uint64_t raw = 0;
    if (!floating)
      return std::isnan(value) ? 0 : cut(std::clamp<double>(value, INT32_MIN, INT32_MAX));
    storeValue(*floating, value, reinterpret_cast<std::byte *>(&raw));
    return raw;
  }

  int bits;
  bool isSigned;
  std::optional<lh::DType> floating;
};

/// The first operand gets `compute` of the next three.
Step assigning(const Instruction &in, auto compute) {
  std::array<Term, 4> terms;
  for (size_t i = 0; i < in.operands.size(); ++i)
    terms.at(i) = in.operands[i][0];
  return always([=](Thread &t) {
    t.registers[terms[0].reg] = compute(t[terms[1]], t[terms[2]], t[terms[3]]);
  });
}

Step moveStep(const Instruction &in, Type type) {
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

Step convertStep(const Instruction &in, Type from) {
  Type to(in.words.end()[-2]);
  if (!from.floating && !to.floating)
    return assigning(in,
                     [=](uint64_t a, auto...) { return uint64_t(to.integer(from.integer(a))); });
  if (in.operands.size() == 3)
    return assigning(in, [=](uint64_t high, uint64_t low, uint64_t) {
      return to.encode(from.real(high)) << 16 | to.encode(from.real(low));
    });
  using Rounding = double (*)(double);
  Rounding whole = in.has("rmi")   ? Rounding(std::floor)
                   : in.has("rpi") ? Rounding(std::ceil)
                   : in.has("rzi") ? Rounding(std::trunc)
                   : in.has("rni") ? Rounding(std::rint)
                                   : nullptr;
  if (!whole && !in.has("rn") && in.words.size() != 3)
    return {};
  return assigning(in, [=](uint64_t a, auto...) {
    return to.encode(whole ? whole(from.real(a)) : from.real(a));
  });
}

Step compareStep(const Instruction &in, Type type) {
  const std::string &test = in.words[1];
  auto among = [&](std::string_view tests) { return tests.find(test.substr(0, 2)) != tests.npos; };
  bool less = among("lt le ne nu"), equal = among("eq le ge nu"), greater = among("gt ge ne nu"),
       unordered = test.back() == 'u' || test == "nan";
  auto holds = [=](uint64_t a, uint64_t b) {
    std::partial_ordering order =
        type.floating ? type.real(a) <=> type.real(b) : type.integer(a) <=> type.integer(b);
    return order < 0 ? less : order == 0 ? equal : order > 0 ? greater : unordered;
  };
  // A pair of 16-bit floats gives two predicates.
  return always(
      [holds, &to = in.operands[0], a = in.operands[1][0], b = in.operands[2][0]](Thread &t) {
        for (size_t i = 0; i < to.size(); ++i)
          t.registers[to[i].reg] = holds(t[a] >> 16 * i, t[b] >> 16 * i);
      });
}

Step floatStep(const Instruction &in, Type type) {
  using F = double;
  static const std::map<std::string, F (*)(F, F, F)> operations = {
      {"add", [](F a, F b, F) { return a + b; }},
      {"sub", [](F a, F b, F) { return a - b; }},
      {"mul", [](F a, F b, F) { return a * b; }},
      {"div", [](F a, F b, F) { return a / b; }},
      {"fma", [](F a, F b, F c) { return std::fma(a, b, c); }},
      {"rcp", [](F a, F, F) { return 1 / a; }},
      {"neg", [](F a, F, F) { return -a; }},
      {"abs", [](F a, F, F) { return std::abs(a); }},
      {"sqrt", [](F a, F, F) { return std::sqrt(a); }},
      {"ex2", [](F a, F, F) { return std::exp2(a); }},
      {"copysign", [](F a, F b, F) { return std::copysign(b, a); }},
      {"min", [](F a, F b, F) { return std::fmin(a, b); }},
      {"max", [](F a, F b, F) { return std::fmax(a, b); }},
      {"min.NaN", [](F a, F b, F) { return std::isnan(a + b) ? a + b : std::min(a, b); }},
      {"max.NaN", [](F a, F b, F) { return std::isnan(a + b) ? a + b : std::max(a, b); }}};
  auto found = operations.find(in.words[0] + (in.has("NaN") ? ".NaN" : ""));
  if (found == operations.end())
    return {};
  bool paired = in.words.back().ends_with("x2");
  return assigning(in, [=, operation = found->second](auto... raw) {
    auto from = [&](int bit) { return type.encode(operation(type.real(raw >> bit)...)) << bit; };
    return from(0) | (paired ? from(16) : 0);
  });
}

Step integerStep(const Instruction &in, Type type) {
  using W = Wide;
  static const std::map<std::string, W (*)(W, W, W)> operations = {
      {"add", [](W a, W b, W) { return a + b; }},
      {"sub", [](W a, W b, W) { return a - b; }},
      {"neg", [](W a, W, W) { return -a; }},
      {"mul", [](W a, W b, W) { return a * b; }},
      {"mad", [](W a, W b, W c) { return a * b + c; }},
      {"div", [](W a, W b, W) { return b ? a / b : -1; }},
      {"rem", [](W a, W b, W) { return b ? a % b : -1; }},
      {"min", [](W a, W b, W) { return std::min(a, b); }},
      {"max", [](W a, W b, W) { return std::max(a, b); }},
      {"and", [](W a, W b, W) { return a & b; }},
      {"or", [](W a, W b, W) { return a | b; }},
      {"xor", [](W a, W b, W) { return a ^ b; }},
      {"not", [](W a, W, W) { return ~a; }},
      {"shl", [](W a, W b, W) { return a << std::min<W>(b, 64); }},
      {"shr", [](W a, W b, W) { return a >> std::min<W>(b, 64); }},
      {"shf.l", [](W low, W high, W by) { return (high << 32 | low) << by % 32 >> 32; }}};
  auto found = operations.find(in.words[0] + (in.has("l") ? ".l" : ""));
  if (found == operations.end())
    return {};
  Type result = type;
  result.bits *= in.has("wide") ? 2 : 1;
  return assigning(in, [=, operation = found->second,
                        shift = in.has("hi") ? type.bits : 0](uint64_t a, uint64_t b, uint64_t c) {
    return result.cut(operation(type.integer(a), type.integer(b), result.integer(c)) >> shift);
  });
}

} // namespace

Step arithmeticStep(const Instruction &in) {
  const std::string &name = in.words[0];
  if (in.operands.size() < 2)
    return {};
  Type type(in.words.back());
  // An address is the same number in every space.
  if (name == "mov" || name == "cvta")
    return moveStep(in, type);
  if (name == "selp")
    return assigning(in, [=](uint64_t a, uint64_t b, uint64_t c) { return type.cut(c ? a : b); });
  if (name == "bfe")
    return assigning(in, [=](uint64_t a, uint64_t first, uint64_t count) {
      Type field = type;
      field.bits = count;
      return type.cut(field.integer(a >> first));
    });
  if (name == "testp" && in.has("infinite"))
    return assigning(in, [=](uint64_t a, auto...) { return std::isinf(type.real(a)); });
  if (name == "cvt")
    return convertStep(in, type);
  if (name == "setp")
    return compareStep(in, type);
  return type.floating ? floatStep(in, type) : integerStep(in, type);
}

} // namespace cudacard
