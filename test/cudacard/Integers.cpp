// Arithmetic on integers and predicates, and the instructions that move bits about.

#include "cudacard/Type.h"

#include <algorithm>
#include <bit>

namespace cudacard {
namespace {

using Bits = uint64_t;
__extension__ using WideBits = unsigned __int128;

/// Beyond the word, a signed field goes on with the word's sign.
Bits extractField(Type type, Bits word, Bits first, Bits length, Bits) {
  if (uint8_t(length) == 0)
    return 0;
  Type field = type;
  field.bits = std::min<int>(uint8_t(length), 64);
  return type.cut(field.integer(type.integer(word) >> std::min<int>(uint8_t(first), 64)));
}

Bits insertField(Type type, Bits field, Bits word, Bits first, Bits length) {
  int shift = std::min<int>(uint8_t(first), 64);
  Bits mask = ((WideBits(1) << std::min<int>(uint8_t(length), 64)) - 1) << shift;
  return type.cut((word & ~mask) | (WideBits(field) << shift & mask));
}

/// Each four bits choose one of eight bytes, or with the highest, that byte's sign.
Bits permute(Type, Bits low, Bits high, Bits choices, Bits) {
  Bits bytes = high << 32 | uint32_t(low), result = 0;
  for (int i = 0; i < 4; ++i, choices >>= 4) {
    auto byte = int8_t(bytes >> 8 * (choices & 7));
    result |= Bits(uint8_t(choices & 8 ? byte >> 7 : byte)) << 8 * i;
  }
  return result;
}

/// Any function of three bits, by its table.
Bits lookUp(Type type, Bits a, Bits b, Bits c, Bits table) {
  Bits result = 0;
  for (int row = 0; row < 8; ++row)
    if (table >> row & 1)
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return type.cut(result);
}

Bits reverseBits(Type type, Bits word, Bits, Bits, Bits) {
  Bits result = 0;
  for (int i = 0; i < type.bits; ++i)
    result = result << 1 | (word >> i & 1);
  return result;
}

Bits funnel(Bits low, Bits high) { return high << 32 | uint32_t(low); }
/// An amount is a u32, whatever the instruction's type.
int amount(Bits count, uint32_t most) { return std::min(uint32_t(count), most); }

Bits extend(Type type, Bits word, int length) { return extractField(type, word, 0, length, 0); }

Step bitStep(const Instruction &in, Type type) {
  using B = Bits;
  static const std::map<std::string, B (*)(Type, B, B, B, B)> operations = {
      {"shl", [](Type t, B a, B b, B, B) { return t.cut(WideBits(a) << amount(b, 64)); }},
      {"shr", [](Type t, B a, B b, B, B) { return t.cut(t.integer(a) >> amount(b, 64)); }},
      {"shf.l.wrap", [](Type, B a, B b, B c, B) { return funnel(a, b) << c % 32 >> 32; }},
      {"shf.l.clamp", [](Type, B a, B b, B c, B) { return funnel(a, b) << amount(c, 32) >> 32; }},
      {"shf.r.wrap", [](Type t, B a, B b, B c, B) { return t.cut(funnel(a, b) >> c % 32); }},
      {"shf.r.clamp",
       [](Type t, B a, B b, B c, B) { return t.cut(funnel(a, b) >> amount(c, 32)); }},
      {"szext.wrap", [](Type t, B a, B b, B, B) { return extend(t, a, b % 32); }},
      {"szext.clamp", [](Type t, B a, B b, B, B) { return extend(t, a, amount(b, 32)); }},
      {"popc", [](Type t, B a, B, B, B) -> B { return std::popcount(t.cut(a)); }},
      {"clz", [](Type t, B a, B, B, B) -> B { return t.bits - std::bit_width(t.cut(a)); }},
      {"brev", reverseBits},
      {"bfe", extractField},
      {"bfi", insertField},
      {"lop3", lookUp},
      {"prmt", permute}};
  std::string name = in.words[0];
  for (size_t i = 1; i + 1 < in.words.size(); ++i)
    name += '.' + in.words[i];
  auto found = operations.find(name);
  if (found == operations.end())
    return {};
  return assigning(
      in, [type, operation = found->second](auto... raw) { return operation(type, raw...); });
}

/// The halves of a 128-bit sum or difference pass a carry or a borrow.
Step carryStep(const Instruction &in, Type type) {
  bool adds = in.words[0][0] == 'a', reads = in.words[0].ends_with('c'), writes = in.has("cc");
  return always([=, &operands = in.operands](Thread &t) {
    Wide second = Wide(type.cut(t[operands[2][0]])) + (reads ? t.registers[Carry] : 0);
    Wide result = type.cut(t[operands[1][0]]) + (adds ? second : -second);
    t.registers[operands[0][0].reg] = type.cut(result);
    if (writes)
      t.registers[Carry] = result >> type.bits & 1;
  });
}

} // namespace

Step integerStep(const Instruction &in, Type type) {
  const std::string &name = in.words[0];
  if (name == "addc" || name == "subc" || ((name == "add" || name == "sub") && in.has("cc")))
    return carryStep(in, type);
  using W = Wide;
  static const std::map<std::string, W (*)(W, W)> operations = {
      {"add", [](W a, W b) { return a + b; }},
      {"sub", [](W a, W b) { return a - b; }},
      {"neg", [](W a, W) { return -a; }},
      {"abs", [](W a, W) { return a < 0 ? -a : a; }},
      {"mul", [](W a, W b) { return W(WideBits(a) * b); }},
      {"div", [](W a, W b) { return b ? a / b : -1; }},
      {"rem", [](W a, W b) { return b ? a % b : -1; }},
      {"min", [](W a, W b) { return std::min(a, b); }},
      {"max", [](W a, W b) { return std::max(a, b); }},
      {"sad", [](W a, W b) { return a < b ? b - a : a - b; }},
      {"and", [](W a, W b) { return a & b; }},
      {"or", [](W a, W b) { return a | b; }},
      {"xor", [](W a, W b) { return a ^ b; }},
      {"not", [](W a, W) { return ~a; }}};
  auto found = operations.find(name == "mad" ? "mul" : name);
  if (found == operations.end() || !in.hasOnly("lo hi wide relu"))
    return bitStep(in, type);
  Type result = type;
  result.bits *= in.has("wide") ? 2 : 1;
  int shift = in.has("hi") ? type.bits : 0;
  // Only mad and sad have a third operand, which they add.
  return assigningEach(
      in, type, [=, operation = found->second, rectifies = in.has("relu")](Bits a, Bits b, Bits c) {
        Wide value = operation(type.integer(a), type.integer(b)) >> shift;
        return result.cut(rectifies && value < 0 ? 0 : Bits(value) + c);
      });
}

} // namespace cudacard
