#include "sim/amd/isa/Families.h"

namespace lh::sim::amd {
namespace {

/// A function that returns `bool` sets only SCC. One that takes more than the instruction names
/// gets the old value of the result first.
template <typename Function>
void addScalar(InstructionSet &set, const std::string &name, Function function) {
  using Types = Signature<Function>;
  using Result = Types::Result;
  set[name].run = [function](Wave &wave, const Instruction &instruction) {
    size_t named = Types::count - (Types::formats.back().bytes == 1);
    const Operand *sources = &instruction.operands[instruction.operands.size() - named];
    Result result = Types::call(function, [&](size_t i) {
      return i < named ? wave.scalar(sources[i], Types::formats[i]) : wave.scalars[Scc];
    });
    if constexpr (std::is_same_v<Result, bool>) {
      wave.scalars[Scc] = result;
    } else if constexpr (hasFlag<Result>) {
      wave.setScalar(instruction.operands[0], toBits(result.value));
      wave.scalars[Scc] = result.flag;
    } else {
      wave.setScalar(instruction.operands[0], toBits(result));
    }
  };
}

template <typename T>
WithFlag<T> testedForZero(T value) {
  return {value, value != 0};
}

WithFlag<uint32_t> withCarry(uint64_t wide) {
  return {static_cast<uint32_t>(wide), wide >> 32 != 0};
}

WithFlag<int32_t> withOverflow(int64_t wide) {
  return {static_cast<int32_t>(wide), wide != static_cast<int32_t>(wide)};
}

using Logic = uint64_t (*)(uint64_t, uint64_t);
const std::map<std::string, Logic> logic = {
    {"and", [](uint64_t x, uint64_t y) { return x & y; }},
    {"or", [](uint64_t x, uint64_t y) { return x | y; }},
    {"xor", [](uint64_t x, uint64_t y) { return x ^ y; }},
    {"andn1", [](uint64_t x, uint64_t y) { return ~x & y; }},
    {"andn2", [](uint64_t x, uint64_t y) { return x & ~y; }},
    {"orn1", [](uint64_t x, uint64_t y) { return ~x | y; }},
    {"orn2", [](uint64_t x, uint64_t y) { return x | ~y; }},
    {"nand", [](uint64_t x, uint64_t y) { return ~(x & y); }},
    {"nor", [](uint64_t x, uint64_t y) { return ~(x | y); }},
    {"xnor", [](uint64_t x, uint64_t y) { return ~(x ^ y); }}};

/// Those that come in 32 and in 64 bits.
template <typename T>
void addScalarBits(InstructionSet &set) {
  using Signed = std::make_signed_t<T>;
  constexpr uint32_t last = 8 * sizeof(T) - 1;
  auto add = [&](const std::string &name, auto function) {
    addScalar(set, cat("s_", name, last + 1), function);
  };
  for (const auto &[name, combine] : logic)
    add(name + "_b", [combine](T x, T y) { return testedForZero<T>(combine(x, y)); });
  add("mov_b", [](T x) { return x; });
  add("cmov_b", [](T old, T x, bool scc) { return scc ? x : old; });
  add("cselect_b", [](T x, T y, bool scc) { return scc ? x : y; });
  add("not_b", [](T x) { return testedForZero<T>(~x); });
  add("lshl_b", [](T x, uint32_t by) { return testedForZero<T>(x << (by & last)); });
  add("lshr_b", [](T x, uint32_t by) { return testedForZero<T>(x >> (by & last)); });
  add("ashr_i", [](Signed x, uint32_t by) { return testedForZero<Signed>(x >> (by & last)); });
  add("bfm_b",
      [](uint32_t width, uint32_t at) { return ((T{1} << (width & last)) - 1) << (at & last); });
  add("bfe_u", [](T x, uint32_t field) {
    return testedForZero(bitField(x, field & last, field >> 16 & 127));
  });
  add("bfe_i", [](Signed x, uint32_t field) {
    return testedForZero(bitField(x, field & last, field >> 16 & 127));
  });
  add("brev_b", [](T x) { return reversed(x); });
  add("bcnt0_i32_b", [](T x) { return testedForZero(std::popcount<T>(~x)); });
  add("bcnt1_i32_b", [](T x) { return testedForZero(std::popcount(x)); });
  add("ff1_i32_b", [](T x) { return zerosBelow(x); });
  add("flbit_i32_b", [](T x) { return zerosAbove(x); });
  add("bitset0_b", [](T old, uint32_t at) { return old & ~(T{1} << (at & last)); });
  add("bitset1_b", [](T old, uint32_t at) { return old | T{1} << (at & last); });
  add("bitcmp0_b", [](T x, uint32_t at) { return (x >> (at & last) & 1) == 0; });
  add("bitcmp1_b", [](T x, uint32_t at) { return (x >> (at & last) & 1) != 0; });
}

template <typename T>
void addScalarComparisons(InstructionSet &set, const std::string &type) {
  using Short = std::conditional_t<std::is_signed_v<T>, int16_t, uint16_t>;
  // A bit each for less, equal and greater.
  for (auto [name, outcomes] :
       {std::pair{"lt", 1}, {"eq", 2}, {"le", 3}, {"gt", 4}, {"lg", 5}, {"ge", 6}}) {
    auto holds = [outcomes](T x, T y) { return (outcomes >> ((x >= y) + (x > y)) & 1) != 0; };
    addScalar(set, cat("s_cmp_", name, '_', type), holds);
    addScalar(set, cat("s_cmpk_", name, '_', type), [holds](T x, Short y) { return holds(x, y); });
  }
}

} // namespace

void addScalarArithmetic(InstructionSet &set) {
  addScalarBits<uint32_t>(set);
  addScalarBits<uint64_t>(set);
  addScalarComparisons<int32_t>(set, "i32");
  addScalarComparisons<uint32_t>(set, "u32");
  addScalarComparisons<uint64_t>(set, "u64");
  for (const auto &[name, combine] : logic)
    set[cat("s_", name, "_saveexec_b64")].run = [combine](Wave &wave, const Instruction &save) {
      Mask old = wave.active(), lanes = combine(wave.scalar(save.operands[1], {8}), old);
      wave.setScalar(save.operands[0], old);
      wave.setPair(Exec, lanes);
      wave.scalars[Scc] = lanes != 0;
    };

  using U = uint32_t;
  using I = int32_t;
  auto add = [&](const std::string &name, auto function) { addScalar(set, "s_" + name, function); };
  add("add_u32", [](U x, U y) { return withCarry(uint64_t{x} + y); });
  add("sub_u32", [](U x, U y) { return withCarry(uint64_t{x} - y); });
  add("addc_u32", [](U x, U y, bool scc) { return withCarry(uint64_t{x} + y + scc); });
  add("subb_u32", [](U x, U y, bool scc) { return withCarry(uint64_t{x} - y - scc); });
  add("add_i32", [](I x, I y) { return withOverflow(int64_t{x} + y); });
  add("sub_i32", [](I x, I y) { return withOverflow(int64_t{x} - y); });
  for (int by : {1, 2, 3, 4})
    add(cat("lshl", by, "_add_u32"), [by](U x, U y) { return withCarry((uint64_t{x} << by) + y); });
  add("mul_i32", [](U x, U y) { return x * y; });
  add("mul_hi_u32", [](U x, U y) { return static_cast<U>(uint64_t{x} * y >> 32); });
  add("mul_hi_i32", [](I x, I y) { return static_cast<I>(int64_t{x} * y >> 32); });
  add("min_i32", [](I x, I y) { return WithFlag<I>{std::min(x, y), x < y}; });
  add("min_u32", [](U x, U y) { return WithFlag<U>{std::min(x, y), x < y}; });
  add("max_i32", [](I x, I y) { return WithFlag<I>{std::max(x, y), x > y}; });
  add("max_u32", [](U x, U y) { return WithFlag<U>{std::max(x, y), x > y}; });
  add("abs_i32", [](I x) { return testedForZero<U>(std::abs(int64_t{x})); });
  add("absdiff_i32", [](U x, U y) { return testedForZero<U>(std::abs(int64_t{I(x - y)})); });
  add("flbit_i32", [](I x) { return signBitsOf(x); });
  add("flbit_i32_i64", [](int64_t x) { return signBitsOf(x); });
  add("sext_i32_i8", [](I x) { return bitField(x, 0, 8); });
  add("sext_i32_i16", [](I x) { return bitField(x, 0, 16); });
  add("pack_ll_b32_b16", [](U x, U y) { return (x & 0xFFFF) | y << 16; });
  add("pack_lh_b32_b16", [](U x, U y) { return (x & 0xFFFF) | (y & 0xFFFF0000); });
  add("pack_hh_b32_b16", [](U x, U y) { return x >> 16 | (y & 0xFFFF0000); });
  add("movk_i32", [](int16_t k) { return I{k}; });
  add("cmovk_i32", [](I old, int16_t k, bool scc) { return scc ? I{k} : old; });
  add("addk_i32", [](I old, int16_t k) { return withOverflow(int64_t{old} + k); });
  add("mulk_i32", [](U old, int16_t k) { return old * static_cast<U>(k); });
}

} // namespace lh::sim::amd
