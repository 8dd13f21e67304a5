#pragma once

#include "sim/Findings.h"
#include "sim/Scalars.h"
#include "sim/xe/Opcodes.h"

#include <functional>
#include <map>
#include <span>
#include <vector>

namespace lh::sim::xe {

using Id = uint32_t;

struct Instruction {
  Op opcode;
  Id type = 0, result = 0;
  /// The words after the type and the result.
  std::vector<uint32_t> operands;
  /// From OpLine; 0 if there is none.
  Id file = 0;
  uint32_t line = 0;

  /// The literal string that starts at an operand.
  std::string text(size_t operand) const;
};

/// One scalar of a value in memory.
struct Leaf {
  uint64_t offset;
  Scalar scalar;
};

struct Type {
  enum class Kind { Void, Bool, Number, Pointer, Vector, Array, Struct, Opaque };
  Kind kind = Kind::Void;
  /// Of its first scalar. A bool is a byte of 0 or 1.
  Scalar scalar = Scalar::I8;
  uint64_t bytes = 0, alignment = 1, scalars = 0;
  /// Of a vector or an array; and what a pointer points to.
  const Type *element = nullptr;
  uint64_t count = 1;
  std::vector<const Type *> members;
  std::vector<uint64_t> offsets;
  spv::StorageClass storage = {};
  /// The instruction that made it.
  Op opcode = Op::OpNop;

  const Type &part(uint64_t index) const;
  uint64_t offsetOf(uint64_t index) const;
  /// How many scalars lie before that part.
  uint64_t scalarsBefore(uint64_t index) const;
  std::vector<Leaf> leaves() const;
  const Type &pointee() const;
};

struct Block {
  Id label;
  std::vector<Instruction> instructions;
};

struct Function {
  std::vector<Instruction> parameters;
  /// Empty if the function is imported.
  std::vector<Block> blocks;
};

struct EntryPoint {
  Id function;
  Size3 groupSize = {};
  uint32_t subgroupSize = 0;
};

struct Decorations {
  std::optional<spv::BuiltIn> builtIn;
  std::optional<Rounding> rounding;
  std::optional<uint32_t> specialisation;
  bool saturated = false, packed = false, byValue = false, imported = false;
  std::string linkName;
  /// As they stood in the module, for a group of decorations to pass on.
  std::vector<std::vector<uint32_t>> written;
};

/// Gives a specialisation constant's value by its id and size, if the host has set it.
using Specialiser = std::function<std::optional<uint64_t>(uint32_t id, uint32_t bytes)>;

/// A SPIR-V binary, sorted into its parts. The constructor throws `Fault`. Like a driver, it does
/// not validate: compilers emit modules that work and that a validator refuses.
class SpirvModule {
public:
  SpirvModule(std::span<const uint32_t> words, Specialiser specialiser);

  const Decorations &decorationsOf(Id id) const;
  /// The value of a scalar constant that needs no computing.
  std::optional<uint64_t> literalOf(Id id) const;

  std::map<std::string, EntryPoint> entryPoints;
  std::map<Id, Type> types;
  /// Constants and variables.
  std::map<Id, Instruction> globals;
  std::map<Id, Function> functions;
  /// Of OpName; and of OpString and the sets of extended instructions.
  std::map<Id, std::string> names, strings;

private:
  void add(Instruction instruction);
  void addType(const Instruction &instruction);
  void decorate(Id target, std::span<const uint32_t> words);
  void setMode(const Instruction &instruction);

  Specialiser specialiser;
  std::map<Id, Decorations> decorations;
  std::vector<Instruction> modes;
  Function *current = nullptr;
  Id file = 0;
  uint32_t line = 0;
};

} // namespace lh::sim::xe
