#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace lh::sim::amd {

constexpr int waveLanes = 64;
/// A bit for each lane.
using Mask = uint64_t;

enum class Chip { Gfx942, Gfx950 };
inline const char *nameOf(Chip chip) { return chip == Chip::Gfx942 ? "gfx942" : "gfx950"; }

/// The accumulation registers follow the vector registers, and the special ones the scalar ones.
enum Register : uint16_t {
  FirstAccumulator = 256,
  VectorRegisters = 512,
  FlatScratch = 102,
  Vcc = 106,
  M0 = 124,
  Exec = 126,
  Scc = 128,
  ScalarRegisters = 130
};

/// Where a flat address finds LDS and the lane's own scratch.
constexpr uint64_t ldsAperture = uint64_t{1} << 48, scratchAperture = uint64_t{2} << 48;

/// A part of a register, numbered as an SDWA instruction does.
enum class Part : uint8_t { Byte0, Byte1, Byte2, Byte3, Word0, Word1, Whole };

struct Operand {
  /// A `Float` is one of the constants that take the format of the instruction.
  enum class Kind : uint8_t { Off, Vector, Scalar, Integer, Literal, Float };
  Kind kind = Kind::Off;
  uint16_t index = 0, count = 1;
  uint64_t bits = 0;
  double real = 0;
  bool negated = false, absolute = false, signExtended = false;
  Part part = Part::Whole;
};

class Wave;
struct Instruction;

/// The three kinds of load that `s_waitcnt` waits for. Only scalar ones may end out of order.
enum Queue : uint8_t { VectorMemory, Lds, ScalarMemory, NoQueue };

struct Semantics {
  std::function<void(Wave &, const Instruction &)> run;
  Queue queue = NoQueue;
  /// Whether its first operand is a result that arrives later.
  bool loads = false;
  /// The least bytes that it writes at one place, in LDS or in global memory; 0 for none.
  uint8_t ldsWrite = 0, globalWrite = 0;
};

/// By the opcode, without the suffix of its encoding.
using InstructionSet = std::map<std::string, Semantics, std::less<>>;
const InstructionSet &instructionSetOf(Chip chip);

struct Instruction {
  enum class Encoding : uint8_t { Plain, Sdwa, Dpp };

  /// Null for one that is not simulated.
  const Semantics *semantics = nullptr;
  /// As the disassembler prints it.
  std::string text;
  /// Within the code object.
  uint64_t address = 0;
  uint32_t size = 4;
  /// Its first two. Fields that the text spells in many ways are read from here.
  std::array<uint32_t, 2> words = {};
  Encoding encoding = Encoding::Plain;
  std::vector<Operand> operands;

  /// Every register that it names: vector ones by their index, and scalar ones after those. The
  /// first `results` are those that a load fills.
  std::vector<uint16_t> registers;
  uint16_t results = 0;

  int32_t offset = 0, secondOffset = 0;
  /// A bit for each source; in `select`, the next one is the result's. -1 where the text has none.
  int select = 0, selectHigh = -1, negateLow = 0, negateHigh = 0;
  int truthTable = 0, formatOfA = 0, formatOfB = 0;
  /// What a float result is multiplied by.
  float scale = 1;
  bool clamps = false, hasLaneOffset = false, toLds = false, returnsOld = false;

  int32_t immediate() const { return static_cast<int16_t>(words[0]); }
};

/// Of the machine code at `address`, by LLVM's disassembler.
std::vector<Instruction> decode(std::span<const std::byte> code, uint64_t address, Chip chip);

} // namespace lh::sim::amd
