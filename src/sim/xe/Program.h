#pragma once

// A kernel as the simulator runs it: a list of steps, each for all lanes of a subgroup at once,
// over a frame that holds every value of the kernel.
//
// No two values share a place. So a step that only computes may run for idle lanes too: it gives
// them again what they have. All other steps keep to the mask of the running lanes.

#include "sim/xe/SpirvModule.h"

#include <deque>

namespace lh::sim::xe {

/// A bit for each lane.
using Mask = uint32_t;
constexpr int mostLanes = 32;
/// How many lanes a routine takes; a wider subgroup takes it twice. It is also the width that
/// block access and DPAS need.
constexpr int narrowLanes = 16;

/// Where in the frame one scalar lies, for all lanes side by side.
struct Row {
  uint32_t at = 0;
  Scalar type = Scalar::I8;

  uint32_t bytes() const { return bytesOf(type); }
  Row as(Scalar other) const { return {at, other}; }
};
/// A SPIR-V value: a row for each of its scalars.
using Rows = std::vector<Row>;

struct alignas(64) FrameLine {
  std::byte bytes[64];
};

class Subgroup;
/// A step that touches memory, or spans the lanes.
using Action = std::function<void(Subgroup &)>;

struct Step {
  /// Returns the next step, or null to end the subgroup's turn.
  using Routine = const Step *(*)(const Step *, std::byte *frame, Subgroup *);
  Routine run;
  uint32_t out = 0;
  std::array<uint32_t, 3> in = {};
  /// Of a branch: where the lanes go on, counted from this step.
  int32_t taken = 0, otherwise = 0;
  const Action *action = nullptr;
  /// An index into `Program::sites`.
  uint32_t site = 0;
};

/// It lies in the frame as rows of `unit` bytes, so that most loads and stores are copies of rows.
struct PrivateVariable {
  std::string name;
  uint32_t at;
  uint64_t bytes;
  uint32_t unit;
};

struct LocalVariable {
  std::string name;
  uint64_t bytes;
  /// If it is an argument, whose size the launch gives.
  std::optional<size_t> argument;
};

/// The addresses of variables say which is meant, and leave room on both sides. Those of local
/// memory fit 31 bits, since compilers keep them in 32.
template <uint64_t First, int SlotBits, uint64_t Slots>
struct VariableAddresses {
  static constexpr uint64_t slots = Slots;
  static uint64_t of(uint64_t index) {
    return First + (index << SlotBits) + (1ULL << SlotBits) / 2;
  }
  static uint64_t indexOf(uint64_t address) { return (address - First) >> SlotBits; }
  static bool holds(uint64_t address) { return indexOf(address) < Slots; }
};
using PrivateAddresses = VariableAddresses<uint64_t{1} << 62, 32, 1 << 24>;
using LocalAddresses = VariableAddresses<1 << 22, 22, 500>;

struct Argument {
  enum class Kind { Value, Pointer, LocalMemory, Structure };
  Kind kind;
  uint64_t bytes;
  Rows rows;
  std::vector<Leaf> leaves;
  /// Of a structure, which the kernel sees as a private variable.
  uint64_t address = 0;
  bool mayBeWritten = false;
};

struct Program {
  std::string name;
  int lanes = narrowLanes;
  std::vector<Step> steps;
  std::deque<Action> actions;
  /// With the constants in place.
  std::vector<FrameLine> frame;
  std::vector<PrivateVariable> privates;
  std::vector<LocalVariable> locals;
  std::vector<Argument> arguments;
  std::vector<std::pair<spv::BuiltIn, Rows>> builtIns;
  /// Source lines. The first is empty, for steps that have none.
  std::vector<std::string> sites = {""};
  /// For each `Space`: every write covers whole, aligned pieces of this size.
  std::array<uint64_t, 2> granules = {16, 16};
  /// It writes through a pointer that cannot be traced to an argument.
  bool writesAnywhere = false;
  bool prints = false;
  /// An instruction of it that works only in subgroups of 16; empty if it has none.
  std::string needsNarrowSubgroups;
  /// The workgroup's own, and the named ones.
  uint32_t barriers = 1;
};

} // namespace lh::sim::xe
