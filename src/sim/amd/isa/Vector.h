#pragma once

// What the vector unit's arithmetic shares: the ways in which an encoding changes its sources and
// its result.

#include "sim/amd/isa/Families.h"

#include <limits>

namespace lh::sim::amd {

/// A result that wraps, or with `clamp` stops at the ends of its type.
template <typename T>
struct Saturating {
  using Narrow = T;
  int64_t exact;
};

/// One run of a vector instruction.
class VectorStep {
public:
  /// The sources follow the `results`. If there are too few, the last is the first result, or VCC.
  VectorStep(Wave &wave, const Instruction &instruction, std::span<const Format> formats,
             size_t results);
  /// For one half of a packed instruction.
  VectorStep(Wave &wave, const Instruction &instruction, std::span<const Format> formats,
             bool isHigh, bool mixesTypes);

  /// Applies a float's factor and clamp.
  void finish(Format format, Lanes &values) const;
  /// A result of 16 bits that does not `keep` the other half of its register clears it.
  void store(Format format, Lanes &values, bool keep);
  void storeMask(const Operand &to, Mask bits);

  std::array<Lanes, 3> sources;

private:
  void exchangeLanes(Operand first, Format format);

  Wave &wave;
  const Instruction &instruction;
  size_t count;
  Mask lanes;
};

/// Runs `function` in every lane, and returns the flags.
template <typename Function>
Mask applyToLanes(const Function &function, const VectorStep &step, bool clamps, Lanes &values) {
  using Types = Signature<Function>;
  using Result = Types::Result;
  Mask flags = 0;
  for (int lane = 0; lane < waveLanes; ++lane) {
    Result result = Types::call(function, [&](size_t i) { return step.sources[i][lane]; });
    if constexpr (std::is_same_v<Result, bool>) {
      flags |= Mask{result} << lane;
    } else if constexpr (hasFlag<Result>) {
      flags |= Mask{result.flag} << lane;
      values[lane] = toBits(result.value);
    } else if constexpr (requires { result.exact; }) {
      using Limits = std::numeric_limits<typename Result::Narrow>;
      values[lane] = toBits<typename Result::Narrow>(
          clamps ? std::clamp<int64_t>(result.exact, Limits::min(), Limits::max()) : result.exact);
    } else {
      values[lane] = toBits(result);
    }
  }
  return flags;
}

template <typename Result>
constexpr Format resultFormatOf() {
  if constexpr (hasFlag<Result>)
    return formatOf<decltype(Result::value)>;
  else if constexpr (requires { &Result::exact; })
    return formatOf<typename Result::Narrow>;
  else
    return formatOf<Result>;
}

/// Of the 16-bit instructions, those that only the long encoding has keep the other half.
enum class OtherHalf { Cleared, Kept };

template <typename Function>
void addVector(InstructionSet &set, const std::string &name, Function function,
               OtherHalf other = OtherHalf::Cleared) {
  using Types = Signature<Function>;
  using Result = Types::Result;
  set["v_" + name].run = [=](Wave &wave, const Instruction &instruction) {
    VectorStep step(wave, instruction, Types::formats, 1 + hasFlag<Result>);
    Lanes values;
    Mask flags = applyToLanes(function, step, instruction.clamps, values);
    if constexpr (!std::is_same_v<Result, bool>)
      step.store(resultFormatOf<Result>(), values, other == OtherHalf::Kept);
    if constexpr (std::is_same_v<Result, bool> || hasFlag<Result>)
      step.storeMask(instruction.operands[hasFlag<Result>], flags);
  };
}

/// `function` is that of one half.
template <typename Function>
void addPacked(InstructionSet &set, const std::string &name, Function function) {
  using Types = Signature<Function>;
  set["v_pk_" + name].run = [function](Wave &wave, const Instruction &instruction) {
    constexpr Format format = resultFormatOf<typename Types::Result>();
    std::array<Lanes, 2> halves;
    for (bool isHigh : {false, true}) {
      VectorStep step(wave, instruction, Types::formats, isHigh, /*mixesTypes=*/false);
      applyToLanes(function, step, instruction.clamps, halves[isHigh]);
      step.finish(format, halves[isHigh]);
    }
    for (int lane = 0; lane < waveLanes; ++lane)
      halves[0][lane] |= halves[1][lane] << 8 * format.bytes;
    wave.write(instruction.operands[0], halves[0], wave.active());
  };
}

/// Adds v_cmpx for a v_cmp: it also leaves its result in EXEC.
void addWithExec(InstructionSet &set, const std::string &comparison);

/// `outcomes` has a bit each for less, equal, greater and unordered.
template <typename T>
void addComparison(InstructionSet &set, const std::string &name, int outcomes) {
  addVector(set, "cmp_" + name, [outcomes](T x, T y) {
    int outcome = (x < y) | (x == y) << 1 | (x > y) << 2;
    return (outcomes & (outcome ? outcome : 8)) != 0;
  });
  addWithExec(set, name);
}

} // namespace lh::sim::amd
