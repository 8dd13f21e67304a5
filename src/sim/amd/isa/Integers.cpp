#include "sim/amd/isa/Vector.h"

namespace lh::sim::amd {
namespace {

using U = uint32_t;
using I = int32_t;

template <typename T>
void addIntegerComparisons(InstructionSet &set, const std::string &type) {
  int outcomes = 0;
  for (const char *name : {"f", "lt", "eq", "le", "gt", "ne", "ge", "t"})
    addComparison<T>(set, cat(name, '_', type), outcomes++);
}

/// Those that every type of 16 and 32 bits has.
template <typename T>
void addOfType(InstructionSet &set, const std::string &type) {
  constexpr T last = 8 * sizeof(T) - 1;
  auto add = [&](const std::string &name, auto function, OtherHalf other = OtherHalf::Cleared) {
    addVector(set, name, function, other);
    if constexpr (sizeof(T) == 2)
      addPacked(set, name, function);
  };
  OtherHalf ofSums = std::is_signed_v<T> ? OtherHalf::Kept : OtherHalf::Cleared;
  add("add_" + type, [](T x, T y) { return Saturating<T>{int64_t{x} + y}; }, ofSums);
  add("sub_" + type, [](T x, T y) { return Saturating<T>{int64_t{x} - y}; }, ofSums);
  addVector(set, "subrev_" + type, [](T x, T y) { return Saturating<T>{int64_t{y} - x}; });
  add("min_" + type, [](T x, T y) { return std::min(x, y); });
  add("max_" + type, [](T x, T y) { return std::max(x, y); });
  add(std::is_signed_v<T> ? "ashrrev_" + type : "lshrrev_b" + type.substr(1),
      [](T by, T x) { return static_cast<T>(x >> (by & last)); });
  addVector(
      set, "min3_" + type, [](T x, T y, T z) { return std::min({x, y, z}); }, OtherHalf::Kept);
  addVector(
      set, "max3_" + type, [](T x, T y, T z) { return std::max({x, y, z}); }, OtherHalf::Kept);
  addVector(
      set, "med3_" + type,
      [](T x, T y, T z) { return std::clamp(z, std::min(x, y), std::max(x, y)); }, OtherHalf::Kept);
  if constexpr (sizeof(T) == 2) {
    using Wide = std::conditional_t<std::is_signed_v<T>, I, U>;
    auto multiplyAdd = [](T x, T y, T z) { return Saturating<T>{int64_t{x} * y + z}; };
    add("mad_" + type, multiplyAdd, OtherHalf::Kept);
    addVector(set, "mad_legacy_" + type, multiplyAdd);
    addVector(set, cat("mad_", type[0], "32_", type),
              [](T x, T y, Wide z) { return Saturating<Wide>{int64_t{x} * y + z}; });
    addVector(set, cat("cvt_pk_", type, '_', type[0], "32"), [](Wide x, Wide y) {
      auto narrow = [](Wide value) {
        return toBits<T>(
            std::clamp<Wide>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
      };
      return static_cast<U>(narrow(x) | narrow(y) << 16);
    });
  }
  addIntegerComparisons<T>(set, type);
}

/// `T` is of 32 bits, and `letter` says whether it is signed.
template <typename T>
void addProducts(InstructionSet &set, char letter) {
  using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
  auto add = [&](std::string name, auto function) {
    std::ranges::replace(name, '?', letter);
    addVector(set, name, function);
  };
  auto low24 = [](T x) { return int64_t{bitField(x, 0, 24)}; };
  add("mul_?32_?24", [=](T x, T y) { return Saturating<T>{low24(x) * low24(y)}; });
  add("mul_hi_?32_?24", [=](T x, T y) { return static_cast<T>(low24(x) * low24(y) >> 32); });
  add("mad_?32_?24", [=](T x, T y, T z) { return Saturating<T>{low24(x) * low24(y) + z}; });
  add("mul_hi_?32", [](T x, T y) { return static_cast<T>(Wide{x} * y >> 32); });
  add("mad_?64_?32", [](T x, T y, Wide z) {
    WithFlag<Wide> sum;
    sum.flag = __builtin_add_overflow(Wide{x} * y, z, &sum.value);
    return sum;
  });
  add("bfe_?32", [](T x, U offset, U width) { return bitField(x, offset & 31, width & 31); });
  for (U count : {2, 4, 8}) {
    auto dot = [count](T x, T y, T z) {
      int64_t sum = z;
      for (U width = 32 / count, at = 0; at < 32; at += width)
        sum += int64_t{bitField(x, at, width)} * bitField(y, at, width);
      return Saturating<T>{sum};
    };
    add(cat("dot", count, "_?32_?", 32 / count), dot);
    add(cat("dot", count, "c_?32_?", 32 / count), dot);
  }
}

WithFlag<U> carrying(uint64_t wide) { return {static_cast<U>(wide), wide >> 32 != 0}; }

U permuteBytes(U high, U low, U selectors) {
  uint64_t bytes = uint64_t{high} << 32 | low;
  U result = 0;
  for (int at = 0; at < 32; at += 8) {
    U selector = selectors >> at & 0xFF, byte = selector == 12 ? 0 : 0xFF;
    if (selector < 8)
      byte = bytes >> 8 * selector & 0xFF;
    else if (selector < 12) // the sign of a half
      byte *= bytes >> (16 * (selector - 8) + 15) & 1;
    result |= byte << at;
  }
  return result;
}

template <typename T>
void addTruthTable(InstructionSet &set) {
  set[cat("v_bitop3_b", 8 * sizeof(T))].run = [](Wave &wave, const Instruction &instruction) {
    auto combine = [table = instruction.truthTable](T x, T y, T z) {
      T result = 0;
      for (int row = 0; row < 8; ++row)
        if (table >> row & 1)
          result |= (row & 4 ? x : ~x) & (row & 2 ? y : ~y) & (row & 1 ? z : ~z);
      return result;
    };
    VectorStep step(wave, instruction, Signature<decltype(combine)>::formats, 1);
    Lanes values;
    applyToLanes(combine, step, false, values);
    step.store(formatOf<T>, values, /*keep=*/true);
  };
}

} // namespace

void addIntegers(InstructionSet &set) {
  addOfType<int16_t>(set, "i16");
  addOfType<uint16_t>(set, "u16");
  addOfType<I>(set, "i32");
  addOfType<U>(set, "u32");
  addIntegerComparisons<int64_t>(set, "i64");
  addIntegerComparisons<uint64_t>(set, "u64");
  addProducts<I>(set, 'i');
  addProducts<U>(set, 'u');
  addTruthTable<uint16_t>(set);
  addTruthTable<U>(set);

  auto add = [&](const std::string &name, auto function) { addVector(set, name, function); };
  for (const char *move : {"mov_b32", "accvgpr_read_b32", "accvgpr_write_b32", "accvgpr_mov_b32"})
    add(move, [](U x) { return x; });
  add("mov_b64", [](uint64_t x) { return x; });
  add("cndmask_b32", [](U x, U y, bool takesSecond) { return takesSecond ? y : x; });

  add("add_co_u32", [](U x, U y) { return carrying(uint64_t{x} + y); });
  add("sub_co_u32", [](U x, U y) { return carrying(uint64_t{x} - y); });
  add("subrev_co_u32", [](U x, U y) { return carrying(uint64_t{y} - x); });
  add("addc_co_u32", [](U x, U y, bool carry) { return carrying(uint64_t{x} + y + carry); });
  add("subb_co_u32", [](U x, U y, bool carry) { return carrying(uint64_t{x} - y - carry); });
  add("subbrev_co_u32", [](U x, U y, bool carry) { return carrying(uint64_t{y} - x - carry); });
  add("add3_u32", [](U x, U y, U z) { return x + y + z; });
  add("xad_u32", [](U x, U y, U z) { return (x ^ y) + z; });
  add("sad_u32", [](U x, U y, U z) { return std::max(x, y) - std::min(x, y) + z; });
  add("mul_lo_u32", [](U x, U y) { return x * y; });
  auto lowProduct = [](uint16_t x, uint16_t y) { return static_cast<uint16_t>(U{x} * y); };
  auto shiftLeft = [](uint16_t by, uint16_t x) { return static_cast<uint16_t>(x << (by & 15)); };
  add("mul_lo_u16", lowProduct);
  add("lshlrev_b16", shiftLeft);
  addPacked(set, "mul_lo_u16", lowProduct);
  addPacked(set, "lshlrev_b16", shiftLeft);

  add("not_b32", [](U x) { return ~x; });
  add("and_b32", [](U x, U y) { return x & y; });
  add("or_b32", [](U x, U y) { return x | y; });
  add("xor_b32", [](U x, U y) { return x ^ y; });
  add("xnor_b32", [](U x, U y) { return ~(x ^ y); });
  add("or3_b32", [](U x, U y, U z) { return x | y | z; });
  add("and_or_b32", [](U x, U y, U z) { return (x & y) | z; });
  add("bfi_b32", [](U mask, U x, U y) { return (mask & x) | (~mask & y); });
  add("bfm_b32", [](U width, U at) { return ((1U << (width & 31)) - 1) << (at & 31); });
  add("bfrev_b32", [](U x) { return reversed(x); });
  add("bcnt_u32_b32", [](U x, U y) { return std::popcount(x) + y; });
  add("ffbh_u32", [](U x) { return zerosAbove(x); });
  add("ffbl_b32", [](U x) { return zerosBelow(x); });
  add("ffbh_i32", [](I x) { return signBitsOf(x); });
  add("perm_b32", [](U high, U low, U selectors) { return permuteBytes(high, low, selectors); });

  add("lshlrev_b32", [](U by, U x) { return x << (by & 31); });
  add("lshl_or_b32", [](U x, U by, U z) { return x << (by & 31) | z; });
  add("lshl_add_u32", [](U x, U by, U z) { return (x << (by & 31)) + z; });
  add("add_lshl_u32", [](U x, U y, U by) { return (x + y) << (by & 31); });
  add("lshl_add_u64", [](uint64_t x, U by, uint64_t z) { return (x << (by & 7)) + z; });
  add("lshlrev_b64", [](U by, uint64_t x) { return x << (by & 63); });
  add("lshrrev_b64", [](U by, uint64_t x) { return x >> (by & 63); });
  add("ashrrev_i64", [](U by, int64_t x) { return x >> (by & 63); });
  auto funnel = [](U high, U low, U by) {
    return static_cast<U>((uint64_t{high} << 32 | low) >> by);
  };
  add("alignbit_b32", [=](U high, U low, U by) { return funnel(high, low, by & 31); });
  add("alignbyte_b32", [=](U high, U low, U by) { return funnel(high, low, 8 * (by & 3)); });
  for (auto [name, least] : {std::pair{"ashr_pk_i8_i32", -128}, {"ashr_pk_u8_i32", 0}})
    addVector(
        set, name,
        [least](I x, I y, U by) {
          auto narrow = [&](I value) { return std::clamp(value >> (by & 31), least, least + 255); };
          return static_cast<uint16_t>((narrow(x) & 0xFF) | narrow(y) << 8);
        },
        OtherHalf::Kept);
}

} // namespace lh::sim::amd
