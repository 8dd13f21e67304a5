#pragma once

#include "sim/xe/Module.h"
#include "sim/xe/translate/Builder.h"

namespace lh::sim::xe {

struct Value {
  const Type *type;
  Rows rows;

  Row first() const { return rows.at(0); }
  /// A scalar goes with every scalar of a vector.
  Row rowFor(size_t index) const { return rows.at(rows.size() == 1 ? 0 : index); }
};

class Translator;

/// An instruction with its operands looked up. It may also stand for a function of OpenCL.std or
/// for a builtin that is called by name; the operands are then the function's own.
class Operation {
public:
  Operation(Translator &translator, const Instruction &instruction)
      : translator(translator), opcode(instruction.opcode), instruction(instruction),
        words(instruction.operands) {}

  Value operand(size_t index) const;
  /// The operands from one on.
  std::vector<Value> operands(size_t first = 0) const;
  uint32_t literal(size_t index) const;
  /// Of an operand that must be a constant.
  uint64_t constant(size_t index) const;
  const Type &type() const;
  const Decorations &decorations() const;
  std::string name() const { return builtin.empty() ? nameOf(opcode) : builtin; }

  Translator &translator;
  Op opcode;
  const Instruction &instruction;
  std::span<const uint32_t> words;
  std::string builtin;
};

/// Appends an operation's steps, and returns the rows of its result.
using Handler = std::function<Rows(Builder &, const Operation &)>;

struct Handlers {
  void add(std::initializer_list<Op> all, const Handler &handler) {
    for (Op opcode : all)
      opcodes[opcode] = handler;
  }
  std::map<Op, Handler> opcodes;
  /// By how the name starts; the longest match counts.
  std::map<std::string, Handler> builtins;
};

void addArithmetic(Handlers &handlers);
void addAtomics(Handlers &handlers);
void addBarriers(Handlers &handlers);
void addBlockAccess(Handlers &handlers);
void addCollectives(Handlers &handlers);
void addComposites(Handlers &handlers);
void addConversions(Handlers &handlers);
void addFloatFunctions(Handlers &handlers);
void addIntegerFunctions(Handlers &handlers);
void addMatrixMultiply(Handlers &handlers);
void addMemoryAccess(Handlers &handlers);
void addPrintf(Handlers &handlers);

// What the handlers of one family need of another.

/// An operation that has a routine, on any number type; `result` is `I8` for a comparison.
Row compute(Builder &builder, Op opcode, Scalar result, Rows in);
Row select(Builder &builder, Row condition, Row whenTrue, Row whenFalse);
Row convert(Builder &builder, Row from, Scalar to, bool isSigned = false,
            std::optional<Rounding> rounding = {});
Row offsetBy(Builder &builder, Row pointer, Row index, uint64_t stride);
/// `alignment` is what the kernel claims; a card's compiler trusts it.
Rows load(Builder &builder, const Value &pointer, const std::vector<Leaf> &leaves,
          uint64_t alignment);
void store(Builder &builder, const Value &pointer, const std::vector<Leaf> &leaves,
           const Rows &value, uint64_t alignment);
/// Makes the workgroup's subgroups wait for each other, and orders no memory.
void emitMeeting(Builder &builder);
/// Checks that all lanes of a subgroup reach an instruction, which hardware does not insist on.
void expectAllLanes(Subgroup &subgroup, Problem problem, const std::string &instruction);
/// A handler that makes each scalar of the result from the same scalars of the operands.
Handler perScalar(std::function<Row(Builder &, const Operation &, const Rows &)> scalar);

/// Turns one entry point into a `Program`. Calls are inlined. Throws `Fault` on what it does not
/// know.
class Translator {
public:
  Translator(const SpirvModule &module, ModuleVariables &variables, Program &program)
      : module(module), builder(program), variables(variables) {}

  void translateKernel(const EntryPoint &entry);
  Value valueOf(Id id);
  Rows builtInRows(spv::BuiltIn builtIn, const Type &type);
  /// Such as "the local variable 'tile'".
  std::string describeVariable(Id id, const char *memory) const;

  const SpirvModule &module;
  Builder builder;

private:
  /// One inlined call.
  struct Call {
    const Function &function;
    std::unordered_map<Id, Value> values;
    struct Labels {
      const Block *block;
      /// Branches back to the head of a loop go to its `latch`, after the loop's last block.
      Builder::Label start, latch;
    };
    std::unordered_map<Id, Labels> blocks;
    Builder::Label exit;
    Rows result;
  };

  Value defineArgument(const Instruction &parameter);
  Rows defineGlobal(const Instruction &global);
  uint64_t addressOfGlobal(const Instruction &variable);
  uint64_t addLocal(LocalVariable variable);
  void writeConstant(Id id, std::byte *to);

  void translate(const Instruction &instruction);
  Rows dispatch(const Operation &operation);
  Rows callFunction(Operation operation);

  Rows inlineCall(const Function &function, const std::vector<Value> &arguments,
                  const Type &result);
  void translateEnd(const Block &block);
  void takeEdge(const Block &from, Id to);
  void takeEdgeIf(Row condition, const Block &from, Id to);

  ModuleVariables &variables;
  std::unordered_map<Id, Value> globals;
  std::deque<Call> calls;
};

} // namespace lh::sim::xe
