// cl_intel_subgroup_matrix_multiply_accumulate, with its tf32 extension and its SPIR-V form.
// The lanes hold a side by side, row after row; lane l holds column l of b, of the sums and of the
// result.

#include "sim/Processor.h"
#include "sim/xe/translate/Translator.h"
#include "support/Vectors.h"

namespace lh::sim::xe {
namespace {

enum class Element { I8, U8, I4, U4, F16, BF16, TF32 };

struct ElementFacts {
  const char *name;
  int depth;
  /// Its bits among the operands of the SPIR-V instruction, for a; b's are the next higher.
  uint32_t flags;
};
/// In the order of `Element`.
constexpr ElementFacts elementFacts[] = {
    {"i8", 32, 0x11},   {"u8", 32, 0x10},     {"i4", 64, 0x41},  {"u4", 64, 0x40},
    {"f16", 16, 0x400}, {"bf16", 16, 0x1000}, {"tf32", 8, 0x100}};
constexpr int mostProductRows = 8;

/// Places in the frame. A product of fewer rows repeats its last one, which keeps the loops fixed.
struct Product {
  std::array<uint32_t, mostProductRows> a, b, sums, result;
  Element aType, bType;
};

/// From the low or the high 16 bits of each word. Vectors go by reference, which has one ABI.
template <int Width>
[[gnu::always_inline]] inline void widen(const Vector<uint32_t, Width> &words, bool isHigh,
                                         bool isBrain, Vector<float, Width> &floats) {
  using Floats = Vector<float, Width>;
  if (isBrain) {
    floats = (Floats)(isHigh ? words & 0xFFFF0000 : words << 16);
    return;
  }
  auto halves = __builtin_convertvector(isHigh ? words >> 16 : words, Vector<uint16_t, Width>);
  floats = __builtin_convertvector((Vector<_Float16, Width>)halves, Floats);
}

template <int Width, bool IsBrain>
[[gnu::always_inline]] inline void multiplyFloats(std::byte *frame, const Product &product) {
  using Floats = Vector<float, Width>;
  using Words = Vector<uint32_t, Width>;
  alignas(64) float a[mostProductRows][narrowLanes];
#pragma GCC unroll 8
  for (int row = 0; row < mostProductRows; ++row)
    for (size_t lane = 0; lane < narrowLanes; lane += Width) {
      Vector<uint16_t, Width> halves;
      std::memcpy(&halves, frame + product.a[row] + 2 * lane, sizeof halves);
      Floats floats;
      widen<Width>(__builtin_convertvector(halves, Words), false, IsBrain, floats);
      std::memcpy(&a[row][lane], &floats, sizeof floats);
    }
  for (size_t lane = 0; lane < narrowLanes; lane += Width) {
    Floats sums[mostProductRows];
#pragma GCC unroll 8
    for (int row = 0; row < mostProductRows; ++row)
      std::memcpy(&sums[row], frame + product.sums[row] + 4 * lane, sizeof(Floats));
#pragma GCC unroll 1
    for (size_t word = 0; word < 8; ++word) {
      Words pairs;
      std::memcpy(&pairs, frame + product.b[word] + 4 * lane, sizeof pairs);
      Floats even, odd;
      widen<Width>(pairs, false, IsBrain, even);
      widen<Width>(pairs, true, IsBrain, odd);
#pragma GCC unroll 8
      for (int row = 0; row < mostProductRows; ++row) {
        sums[row] += a[row][2 * word] * even;
        sums[row] += a[row][2 * word + 1] * odd;
      }
    }
#pragma GCC unroll 8
    for (int row = 0; row < mostProductRows; ++row)
      std::memcpy(frame + product.result[row] + 4 * lane, &sums[row], sizeof(Floats));
  }
}

template <bool IsBrain>
LH_WITH_AVX512 void multiplyWithAvx512(std::byte *frame, const Product &product) {
  multiplyFloats<16, IsBrain>(frame, product);
}
template <bool IsBrain>
LH_WITH_AVX2 void multiplyWithAvx2(std::byte *frame, const Product &product) {
  multiplyFloats<8, IsBrain>(frame, product);
}
template <bool IsBrain>
void multiplyPlainly(std::byte *frame, const Product &product) {
  multiplyFloats<4, IsBrain>(frame, product);
}

/// The products of one instruction sum to less than 2^24, so floats hold them exactly.
LH_FOR_EACH_CPU void multiplyIntegers(std::byte *frame, const Product &product) {
  using Ints = Vector<int32_t, 8>;
  using Words = Vector<uint32_t, 8>;
  using Floats = Vector<float, 8>;
  auto isSigned = [](Element type) { return type == Element::I8 || type == Element::I4; };
  int depth = elementFacts[int(product.aType)].depth, bits = 256 / depth, inWord = 32 / bits;
  int32_t aMask = isSigned(product.aType) ? -1 : (1 << bits) - 1;
  int32_t bMask = isSigned(product.bType) ? -1 : (1 << bits) - 1;
  // By the place within a word, and then by the word.
  alignas(32) float a[mostProductRows][8][8];
  for (int row = 0; row < mostProductRows; ++row)
    for (int part = 0; part < inWord; ++part) {
      Words words;
      std::memcpy(&words, frame + product.a[row], sizeof words);
      Ints values = (Ints)(words << (32 - bits * (part + 1))) >> (32 - bits) & aMask;
      Floats floats = __builtin_convertvector(values, Floats);
      std::memcpy(a[row][part], &floats, sizeof floats);
    }
  for (size_t lane = 0; lane < narrowLanes; lane += 8) {
    Floats dots[mostProductRows] = {};
    for (int word = 0; word < 8; ++word)
      for (int part = 0; part < inWord; ++part) {
        Words words;
        std::memcpy(&words, frame + product.b[word] + 4 * lane, sizeof words);
        Ints values = (Ints)(words << (32 - bits * (part + 1))) >> (32 - bits) & bMask;
        Floats b = __builtin_convertvector(values, Floats);
#pragma GCC unroll 8
        for (int row = 0; row < mostProductRows; ++row)
          dots[row] += a[row][part][word] * b;
      }
#pragma GCC unroll 8
    for (int row = 0; row < mostProductRows; ++row) {
      Words sums;
      std::memcpy(&sums, frame + product.sums[row] + 4 * lane, sizeof sums);
      sums += (Words) __builtin_convertvector(dots[row], Ints);
      std::memcpy(frame + product.result[row] + 4 * lane, &sums, sizeof sums);
    }
  }
}

/// Only the top 10 bits of each fraction count.
void multiplyTf32(std::byte *frame, const Product &product) {
  auto at = [&](uint32_t row, int index, uint32_t keptBits) {
    return std::bit_cast<float>(reinterpret_cast<const uint32_t *>(frame + row)[index] & keptBits);
  };
  constexpr uint32_t tf32Bits = 0xFFFFE000;
  for (int row = 0; row < mostProductRows; ++row)
    for (int lane = 0; lane < narrowLanes; ++lane) {
      float sum = at(product.sums[row], lane, UINT32_MAX);
      for (int k = 0; k < 8; ++k)
        sum += at(product.a[row], k, tf32Bits) * at(product.b[k], lane, tf32Bits);
      reinterpret_cast<float *>(frame + product.result[row])[lane] = sum;
    }
}

using Multiply = void (*)(std::byte *, const Product &);

template <bool IsBrain>
Multiply fastestMultiply() {
  if (hasAvx512())
    return multiplyWithAvx512<IsBrain>;
  return hasAvx2() ? multiplyWithAvx2<IsBrain> : multiplyPlainly<IsBrain>;
}

Multiply multiplyFor(Element type) {
  if (type == Element::F16)
    return fastestMultiply<false>();
  if (type == Element::BF16)
    return fastestMultiply<true>();
  return type == Element::TF32 ? multiplyTf32 : multiplyIntegers;
}

/// `first` is the operand that holds a; b and the sums follow.
Rows emitProduct(Builder &builder, const Operation &operation, size_t first, Element aType,
                 Element bType, uint64_t depth) {
  std::string name = operation.name();
  Rows a = operation.operand(first).rows, b = operation.operand(first + 1).rows;
  Rows sums = operation.operand(first + 2).rows;
  size_t rows = sums.size();
  bool isInteger = aType < Element::F16, isTf32 = aType == Element::TF32;
  auto is = [](const Rows &operand, size_t count, uint32_t bytes) {
    return operand.size() == count && operand.at(0).bytes() == bytes;
  };
  if (depth != uint64_t(elementFacts[int(aType)].depth) ||
      depth != uint64_t(elementFacts[int(bType)].depth) || (!isInteger && aType != bType))
    unsupported("unknown types or depth of a product: ", name);
  bool hasNarrowSums = !isInteger && !isTf32 && is(sums, rows, 2);
  if (rows > mostProductRows || !std::has_single_bit(rows) || !is(b, 8, 4) ||
      !(isTf32 ? is(a, (rows + 1) / 2, 4) : is(a, rows, 2)) ||
      !(hasNarrowSums || is(sums, rows, 4)))
    fault(Problem::InvalidModule, name,
          " takes 1, 2, 4 or 8 rows of 32 bytes, 8 words, and a sum for each row");

  Scalar narrow = aType == Element::F16 ? Scalar::F16 : Scalar::BF16;
  Rows result;
  for (Row &sum : sums)
    sum = hasNarrowSums ? convert(builder, sum.as(narrow), Scalar::F32) : sum;
  for (size_t row = 0; row < rows; ++row)
    result.push_back(builder.newRow(isInteger ? Scalar::I32 : Scalar::F32));
  Product product = {.aType = aType, .bType = bType};
  for (size_t i = 0; i < mostProductRows; ++i) {
    size_t row = std::min(i, rows - 1);
    product.a[i] = isTf32 ? a[row / 2].at + row % 2 * 32 : a[row].at;
    product.b[i] = b[i].at;
    product.sums[i] = sums[row].at;
    product.result[i] = result[row].at;
  }
  builder.program.needsNarrowSubgroups = name;
  builder.emit([=, multiply = multiplyFor(aType)](Subgroup &subgroup) {
    if (subgroup.mask != (1U << narrowLanes) - 1)
      subgroup.requireAllLanes(name);
    ++subgroup.workgroup.counters.matrixInstructions;
    multiply(subgroup.row<std::byte>({}), product);
  });
  Scalar wanted = operation.type().scalar;
  for (Row &row : result)
    row = (bytesOf(wanted) == 2 ? convert(builder, row, narrow) : row).as(wanted);
  return result;
}

Rows productFromInstruction(Builder &builder, const Operation &operation) {
  uint64_t flags = 0;
  if (operation.words.size() > 4)
    flags = operation.builtin.empty() ? operation.literal(4) : operation.constant(4);
  auto elementOf = [&](uint64_t bits) {
    constexpr uint64_t ofOperandA = 0x1551;
    for (size_t i = 0; i < std::size(elementFacts); ++i)
      if ((bits & ofOperandA) == elementFacts[i].flags)
        return Element(i);
    unsupported(operation.name(), " with the operands ", hexAddress(flags), " is not simulated");
  };
  return emitProduct(builder, operation, 1, elementOf(flags), elementOf(flags >> 1),
                     operation.constant(0));
}

} // namespace

void addMatrixMultiply(Handlers &handlers) {
  handlers.opcodes[opMatrixMultiply] = productFromInstruction;
  handlers.builtins["__spirv_SubgroupMatrixMultiplyAccumulateINTEL"] = productFromInstruction;
  for (size_t a = 0; a < std::size(elementFacts); ++a)
    for (size_t b = 0; b < std::size(elementFacts); ++b) {
      int depth = elementFacts[a].depth;
      handlers.builtins[cat("intel_sub_group_", elementFacts[a].name, '_', elementFacts[b].name,
                            "_matrix_mad_k", depth)] = [=](Builder &builder,
                                                           const Operation &call) {
        return emitProduct(builder, call, 0, Element(a), Element(b), depth);
      };
    }
}

} // namespace lh::sim::xe
