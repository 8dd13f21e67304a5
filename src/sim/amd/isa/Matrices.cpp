// The MFMA instructions of a single block. With S the side of the square, lane l holds row l % S of
// the first operand and column l % S of the second, for the (l / S)th part of K. Its sums are in
// column l % S.

#include "sim/Processor.h"
#include "sim/amd/isa/Families.h"
#include "sim/amd/isa/Float8.h"

#include <cstring>

namespace lh::sim::amd {
namespace {

enum class Input { F64, F32, F16, BF16, Bytes };
using ByteValues = std::array<float, 256>;

struct Shape {
  Input input;
  int side, depth;
  bool sumsIntegers = false;
  /// Of the two operands, where they are bytes.
  std::array<const ByteValues *, 2> bytes = {};

  int perLane() const { return depth * side / waveLanes; }
  /// The row of a lane's sum.
  int rowOf(int sum, int lane) const {
    int part = lane / side, parts = waveLanes / side;
    return input == Input::F64 ? sum * parts + part : sum / 4 * 4 * parts + 4 * part + sum % 4;
  }
};

constexpr int mostPerLane = 32, mostSide = 32;
/// Element i of lane l is at [i][l].
template <typename T>
using Elements = std::array<std::array<T, waveLanes>, mostPerLane>;

using Words = uint32_t __attribute__((vector_size(32)));
using Shorts = uint16_t __attribute__((vector_size(16)));
using Halves = Half __attribute__((vector_size(16)));
using Singles = float __attribute__((vector_size(32)));

[[gnu::always_inline]] inline void unpack(const Shape &shape, const Row *rows, size_t operand,
                                          Elements<float> &into) {
  for (int i = 0; i < shape.perLane(); ++i) {
    if (shape.input == Input::F32) {
      std::memcpy(into[i].data(), rows[i].data(), sizeof(Row));
    } else if (shape.input == Input::Bytes) {
      for (int lane = 0; lane < waveLanes; ++lane)
        into[i][lane] = (*shape.bytes[operand])[rows[i / 4][lane] >> 8 * (i % 4) & 0xFF];
    } else {
      for (int lane = 0; lane < waveLanes; lane += 8) {
        Words words;
        std::memcpy(&words, &rows[i / 2][lane], sizeof words);
        words >>= 16 * (i % 2);
        Singles values =
            shape.input == Input::BF16
                ? Singles(words << 16)
                : __builtin_convertvector(Halves(__builtin_convertvector(words, Shorts)), Singles);
        std::memcpy(&into[i][lane], &values, sizeof values);
      }
    }
  }
}

[[gnu::always_inline]] inline void unpack(const Shape &, const Row *rows, size_t,
                                          Elements<double> &into) {
  for (int lane = 0; lane < waveLanes; ++lane)
    into[0][lane] = fromBits<double>(rows[0][lane] | uint64_t{rows[1][lane]} << 32);
}

template <typename T>
using Square = std::array<std::array<T, mostSide>, mostSide>;

/// Four rows by sixteen columns at a time, which stay in the host's registers.
template <typename T>
[[gnu::always_inline]] inline void multiply(const Shape &shape, const Row *left, const Row *right,
                                            Square<T> &products) {
  using Line [[gnu::vector_size(16 * sizeof(T))]] = T;
  Elements<T> a, b;
  unpack(shape, left, 0, a);
  unpack(shape, right, 1, b);
  const T *rows = a[0].data(), *columns = b[0].data();
  for (int row = 0; row < shape.side; row += 4)
    for (int column = 0; column < shape.side; column += 16) {
      Line sums[4] = {};
      for (int at = 0; at < shape.depth * shape.side; at += shape.side) {
        Line line;
        std::memcpy(&line, columns + at + column, sizeof line);
        for (int i = 0; i < 4; ++i)
          sums[i] += rows[at + row + i] * line;
      }
      for (int i = 0; i < 4; ++i)
        std::memcpy(&products[row + i][column], &sums[i], sizeof(Line));
    }
}

/// Sums of bytes stay below 2^24, so floats hold them exactly.
[[gnu::always_inline]] inline void addSingles(const Shape &shape, const Row *left, const Row *right,
                                              const Row *start, size_t stride, Row *result) {
  Square<float> products;
  multiply(shape, left, right, products);
  using Integers = int32_t __attribute__((vector_size(32)));
  int count = shape.side * shape.side / waveLanes;
  std::array<Row, 16> totals; // the result may overlap the sums that it starts from
  for (int sum = 0; sum < count; ++sum)
    for (int lane = 0; lane < waveLanes; lane += 8) {
      Singles product;
      Words total;
      std::memcpy(&product, &products[shape.rowOf(sum, lane)][lane % shape.side], sizeof product);
      std::memcpy(&total, &start[sum * stride][lane], sizeof total);
      total = shape.sumsIntegers ? total + Words(__builtin_convertvector(product, Integers))
                                 : Words(Singles(total) + product);
      std::memcpy(&totals[sum][lane], &total, sizeof total);
    }
  std::copy_n(totals.begin(), count, result);
}

LH_WITH_AVX2 void addSinglesWithAvx2(const Shape &shape, const Row *left, const Row *right,
                                     const Row *start, size_t stride, Row *result) {
  addSingles(shape, left, right, start, stride, result);
}

void addDoubles(Wave &wave, const Instruction &instruction, const Shape &shape) {
  const std::vector<Operand> &operands = instruction.operands;
  Square<double> products;
  multiply(shape, &wave.vectors[operands[1].index], &wave.vectors[operands[2].index], products);
  auto pairOf = [](Operand operand, int sum) {
    operand.index += 2 * sum;
    operand.count = 2;
    return operand;
  };
  std::array<Lanes, 4> totals;
  for (int sum = 0; sum < 4; ++sum) {
    wave.read(pairOf(operands[3], sum), formatOf<double>, totals[sum]);
    for (int lane = 0; lane < waveLanes; ++lane)
      totals[sum][lane] = toBits(fromBits<double>(totals[sum][lane]) +
                                 products[shape.rowOf(sum, lane)][lane % shape.side]);
  }
  for (int sum = 0; sum < 4; ++sum)
    wave.write(pairOf(operands[0], sum), totals[sum], UINT64_MAX);
}

/// An MFMA takes no notice of EXEC.
void runMfma(Wave &wave, const Instruction &instruction, const Shape &shape) {
  ++wave.workgroup.counters.matrixInstructions;
  if (shape.input == Input::F64)
    return addDoubles(wave, instruction, shape);
  const std::vector<Operand> &operands = instruction.operands;
  auto rows = [&](size_t operand) { return &wave.vectors[operands[operand].index]; };
  bool isConstant = operands[3].kind != Operand::Kind::Vector;
  Row constant;
  if (isConstant)
    constant.fill(wave.scalar(operands[3], formatOf<float>));
  const Row *start = isConstant ? &constant : rows(3);
  if (hasAvx2())
    addSinglesWithAvx2(shape, rows(1), rows(2), start, !isConstant, rows(0));
  else
    addSingles(shape, rows(1), rows(2), start, !isConstant, rows(0));
}

const ByteValues *byteValuesOf(DType type) {
  static auto &tables = *new std::map<DType, ByteValues>; // outlives the host's destructors
  return &tables.try_emplace(type, valuesOf(type)).first->second;
}

/// Both sides: the square of 32 has half the depth.
template <typename Run>
void addShapes(InstructionSet &set, const std::string &sums, const std::string &inputs, Shape shape,
               Run run) {
  for (int side : {16, 32}) {
    shape.side = side;
    set[cat("v_mfma_", sums, '_', side, 'x', side, 'x', shape.depth, '_', inputs)].run =
        [shape, run](Wave &wave, const Instruction &instruction) { run(wave, instruction, shape); };
    shape.depth /= 2;
  }
}

} // namespace

void addMatrices(InstructionSet &set, Chip chip) {
  auto plain = [](Wave &wave, const Instruction &instruction, const Shape &shape) {
    if (instruction.formatOfA || instruction.formatOfB)
      wave.fail(Problem::Unsupported, wholeWave, "an MFMA's broadcasts are not simulated");
    runMfma(wave, instruction, shape);
  };
  addShapes(set, "f64", "f64", {.input = Input::F64, .depth = 4}, plain);
  addShapes(set, "f32", "f32", {.input = Input::F32, .depth = 4}, plain);
  const ByteValues *integers = byteValuesOf(DType::I8);
  for (int depth : {16, 32}) {
    addShapes(set, "f32", "f16", {.input = Input::F16, .depth = depth}, plain);
    addShapes(set, "f32", "bf16", {.input = Input::BF16, .depth = depth}, plain);
    addShapes(set, "i32", "i8", {Input::Bytes, 0, 2 * depth, true, {integers, integers}}, plain);
  }

  constexpr std::array names = {"fp8", "bf8"};
  std::array floats = {byteValuesOf(float8Of(chip, false)), byteValuesOf(float8Of(chip, true))};
  for (size_t a = 0; a < 2; ++a)
    for (size_t b = 0; b < 2; ++b)
      addShapes(set, "f32", cat(names[a], '_', names[b]),
                {Input::Bytes, 0, 32, false, {floats[a], floats[b]}}, plain);
  addShapes(set, "f32", "f8f6f4", {.input = Input::Bytes, .depth = 128},
            [floats](Wave &wave, const Instruction &instruction, Shape shape) {
              if (instruction.formatOfA > 1 || instruction.formatOfB > 1)
                wave.fail(Problem::Unsupported, wholeWave,
                          "6-bit and 4-bit floats are not simulated");
              shape.bytes = {floats[instruction.formatOfA], floats[instruction.formatOfB]};
              runMfma(wave, instruction, shape);
            });
}

} // namespace lh::sim::amd
