#include "xesim/Translator.h"

#include "xesim/Arithmetic.h"
#include "xesim/Builtins.h"
#include "xesim/Fault.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <set>

namespace lh::xesim {
namespace {

using spv::Op;

const Type wordType = {Type::Kind::Int, 8};

// The compiled code calls these. No exception may pass through it.

void perform(Subgroup *subgroup, const Action *action, Mask mask) noexcept {
  try {
    if (mask && subgroup->problem.empty())
      (*action)(*subgroup, mask);
  } catch (const Fault &error) {
    subgroup->problem = error.what();
  }
}

Mask lanesWhere(const uint8_t *condition) noexcept {
  Mask mask = 0;
  for (int lane = 0; lane < lanes; ++lane)
    mask |= Mask{condition[lane] != 0} << lane;
  return mask;
}

Mask unlessStopped(const Subgroup *subgroup, Mask mask) noexcept {
  return subgroup->problem.empty() ? mask : 0;
}

/// `_Z3fooii` gives `foo`.
std::string demangle(const std::string &symbol) {
  char *end;
  size_t length = symbol.starts_with("_Z") ? std::strtoul(&symbol[2], &end, 10) : 0;
  return length ? symbol.substr(end - symbol.data(), length) : symbol;
}

class Translator {
public:
  Translator(const SpirvModule &module, const EntryPoint &entry, llvm::Module &into,
             KernelLayout &layout)
      : module(module), entry(entry), source(module.functions.at(entry.function)), into(into),
        layout(layout), b(into.getContext()) {}

  void run(const std::string &symbol) {
    function = llvm::Function::Create(
        llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getPtrTy(), b.getInt32Ty()}, false),
        llvm::Function::ExternalLinkage, symbol, into);
    // It is one long list of calls; only the routines that it calls are worth optimising.
    function->addFnAttr(llvm::Attribute::OptimizeNone);
    function->addFnAttr(llvm::Attribute::NoInline);
    b.SetInsertPoint(newBlock());
    for (const Instruction &global : module.globals)
      defineGlobal(global);
    for (const Instruction &parameter : source.parameters)
      layout.arguments.push_back(inputFor(define(parameter)));
    orderBlocks();
    b.CreateStore(function->getArg(2), states.at(order.front()->label).waiting);
    for (const Block *block : order)
      translateBlock(*block);
    b.CreateRetVoid();
  }

private:
  struct Value {
    const Type *type;
    Rows rows;
    uint64_t bytes() const { return type->scalar().bytes; }
  };

  //===- The frame ----------------------------------------------------------------------------===//

  Row newRow(uint64_t bytes, uint64_t value = 0) {
    Row row = layout.frame.size();
    layout.frame.resize(row + lanes * bytes);
    for (int lane = 0; value && lane < lanes; ++lane)
      std::memcpy(&layout.frame[row + lane * bytes], &value, bytes);
    return row;
  }

  Rows newRows(const Type &type) {
    Rows rows(type.scalars());
    for (Row &row : rows)
      row = newRow(type.scalar().bytes);
    return rows;
  }

  const Type &typeOf(const Instruction &instruction) const {
    return module.types.at(instruction.type);
  }
  const Value &define(const Instruction &instruction) {
    return alias(instruction, newRows(typeOf(instruction)));
  }
  /// Taking values apart and putting them together only renames rows.
  const Value &alias(const Instruction &instruction, Rows rows) {
    return values[instruction.result] = {&typeOf(instruction), std::move(rows)};
  }
  static Input inputFor(const Value &value) {
    return {value.rows, value.bytes(), value.type->kind == Type::Kind::Pointer};
  }

  const Value &operand(const Instruction &instruction, size_t index) const {
    auto found = values.find(instruction.operands.at(index));
    if (found == values.end())
      fault("operand ", index, " of ", instruction.name(), " is of a kind that is not simulated");
    return found->second;
  }

  void defineGlobal(const Instruction &global) {
    const std::vector<uint32_t> &words = global.operands;
    if (global.opcode == Op::OpConstant || global.opcode == Op::OpConstantTrue) {
      uint64_t value =
          words.empty() ? 1 : words[0] | (words.size() > 1 ? uint64_t{words[1]} << 32 : 0);
      alias(global, {newRow(typeOf(global).bytes, value)});
    } else if (global.opcode == Op::OpConstantFalse || global.opcode == Op::OpConstantNull) {
      define(global);
    } else if (global.opcode == Op::OpVariable && module.builtIns.contains(global.result)) {
      const Type &type = *typeOf(global).element;
      builtInRows[global.result] = newRows(type);
      layout.builtIns.emplace(module.builtIns.at(global.result),
                              Input{builtInRows[global.result], type.scalar().bytes});
    } else if (global.opcode == Op::OpVariable) {
      fault("variables outside functions, such as local memory, are not simulated");
    } else if (!rename(global)) {
      fault("unknown opcode ", global.name());
    }
  }

  //===- Calls --------------------------------------------------------------------------------===//

  llvm::Value *hostPointer(const void *address) {
    return b.CreateIntToPtr(b.getInt64(reinterpret_cast<uint64_t>(address)), b.getPtrTy());
  }
  llvm::Value *rowPointer(Row row) {
    return b.CreateConstGEP1_64(b.getInt8Ty(), function->getArg(1), row);
  }

  template <typename Result, typename... Parameters>
  llvm::Value *callHost(Result (*callee)(Parameters...),
                        const std::vector<llvm::Value *> &arguments) {
    std::vector<llvm::Type *> types = {(std::is_pointer_v<Parameters>
                                            ? static_cast<llvm::Type *>(b.getPtrTy())
                                            : b.getInt32Ty())...};
    auto *type = llvm::FunctionType::get(std::is_void_v<Result> ? b.getVoidTy() : b.getInt32Ty(),
                                         types, false);
    return b.CreateCall(type, hostPointer(reinterpret_cast<void *>(callee)), arguments);
  }

  void emit(Action action, llvm::Value *mask = nullptr) {
    callHost(perform,
             {function->getArg(0), hostPointer(&layout.actions.emplace_back(std::move(action))),
              mask ? mask : active});
  }

  /// False if the operation is unknown. An operand of one row goes with every row of the result.
  bool emitLanewise(Op opcode, uint32_t extended, const Value &result,
                    const std::vector<Value> &operands) {
    LaneOperation operation{opcode, extended, {&result.type->scalar()}};
    for (const Value &value : operands)
      operation.types.push_back(&value.type->scalar());
    llvm::Function *routine = routineFor(into, operation);
    for (size_t i = 0; routine && i < result.rows.size(); ++i) {
      std::vector<llvm::Value *> pointers = {rowPointer(result.rows[i])};
      for (const Value &value : operands)
        pointers.push_back(rowPointer(value.rows[value.rows.size() > 1 ? i : 0]));
      b.CreateCall(routine, pointers);
    }
    return routine != nullptr;
  }

  //===- Control flow -------------------------------------------------------------------------===//
  // Blocks are laid out in reverse post-order. Each has a mask of the lanes that wait for it, and
  // is passed over when that is empty; a branch only adds to masks, and jumps if it leads back.

  struct BlockState {
    const Block *block;
    llvm::Value *waiting;
    llvm::BasicBlock *start = nullptr;
  };

  llvm::BasicBlock *newBlock() { return llvm::BasicBlock::Create(b.getContext(), "", function); }

  static std::vector<Id> successorsOf(const Block &block) {
    const Instruction &end = block.instructions.back();
    if (end.opcode == Op::OpBranch)
      return {end.operands[0]};
    if (end.opcode == Op::OpBranchConditional)
      return {end.operands[1], end.operands[2]};
    if (end.opcode != Op::OpReturn && end.opcode != Op::OpUnreachable)
      fault("unknown opcode ", end.name());
    return {};
  }

  void orderBlocks() {
    for (const Block &block : source.blocks) {
      states[block.label] = {&block, b.CreateAlloca(b.getInt32Ty())};
      b.CreateStore(b.getInt32(0), states[block.label].waiting);
      for (const Instruction &instruction : block.instructions)
        if (instruction.opcode == Op::OpPhi)
          arriving[instruction.result] = newRows(*define(instruction).type);
    }
    std::set<Id> seen;
    std::function<void(Id)> visit = [&](Id label) {
      if (!seen.insert(label).second)
        return;
      std::vector<Id> successors = successorsOf(*states.at(label).block);
      for (Id next : llvm::reverse(successors))
        visit(next);
      order.insert(order.begin(), states.at(label).block);
    };
    visit(source.blocks.front().label);
  }

  /// Phis take two steps, since one may read another: to their arrival rows, then to their own.
  void movePhis(const Block &block, Id from, llvm::Value *mask) {
    std::vector<Copy> copies;
    for (const Instruction &phi : block.instructions) {
      if (phi.opcode != Op::OpPhi)
        continue;
      const Rows *to = &values.at(phi.result).rows, *origin = &arriving.at(phi.result);
      for (size_t i = 0; from && i < phi.operands.size(); i += 2)
        if (phi.operands[i + 1] == from)
          to = &arriving.at(phi.result), origin = &operand(phi, i).rows;
      for (size_t i = 0; i < to->size(); ++i)
        copies.push_back({(*to)[i], (*origin)[i], uint32_t(typeOf(phi).scalar().bytes)});
    }
    if (!copies.empty())
      emit(copyAction(copies), mask);
  }

  void branchIfAny(llvm::Value *mask, llvm::BasicBlock *any, llvm::BasicBlock *none,
                   llvm::BasicBlock *next) {
    b.CreateCondBr(b.CreateIsNotNull(mask), any, none);
    b.SetInsertPoint(next);
  }

  void translateBlock(const Block &block) {
    BlockState &state = states.at(block.label);
    llvm::BasicBlock *body = newBlock(), *after = newBlock();
    b.CreateBr(state.start = newBlock());
    b.SetInsertPoint(state.start);
    active = b.CreateLoad(b.getInt32Ty(), state.waiting);
    b.CreateStore(b.getInt32(0), state.waiting);
    branchIfAny(active, body, after, body);
    movePhis(block, 0, active);
    for (const Instruction &instruction : llvm::drop_end(block.instructions))
      translateInstruction(instruction);

    std::vector<Id> successors = successorsOf(block);
    std::vector<llvm::Value *> masks = {active};
    if (successors.size() == 2) {
      llvm::Value *taken =
          callHost(lanesWhere, {rowPointer(operand(block.instructions.back(), 0).rows[0])});
      masks = {b.CreateAnd(active, taken), b.CreateAnd(active, b.CreateNot(taken))};
    }
    for (auto [label, mask] : llvm::zip(successors, masks)) {
      BlockState &next = states.at(label);
      movePhis(*next.block, block.label, mask);
      b.CreateStore(b.CreateOr(b.CreateLoad(b.getInt32Ty(), next.waiting), mask), next.waiting);
    }
    for (auto [label, mask] : llvm::zip(successors, masks))
      if (llvm::BasicBlock *earlier = states.at(label).start) {
        llvm::BasicBlock *onward = newBlock();
        branchIfAny(callHost(unlessStopped, {function->getArg(0), mask}), earlier, onward, onward);
      }
    b.CreateBr(after);
    b.SetInsertPoint(after);
  }

  //===- Instructions -------------------------------------------------------------------------===//

  void translateInstruction(const Instruction &instruction) {
    switch (instruction.opcode) {
    case Op::OpPhi:
    case Op::OpLoopMerge:
    case Op::OpSelectionMerge:
    case Op::OpLifetimeStart:
    case Op::OpLifetimeStop:
      return;
    case Op::OpVariable:
      return defineVariable(instruction);
    case Op::OpLoad:
    case Op::OpStore:
      return transfer(instruction);
    case Op::OpAccessChain:
    case Op::OpInBoundsAccessChain:
      return chain(instruction, operand(instruction, 0).type->element->element);
    case Op::OpPtrAccessChain:
    case Op::OpInBoundsPtrAccessChain:
      return chain(instruction, operand(instruction, 0).type->element);
    case Op::OpBitcast:
      return bitcast(instruction);
    case Op::OpFunctionCall:
      return callBuiltin(instruction);
    default:
      if (!rename(instruction))
        compute(instruction);
    }
  }

  /// The first scalar of the part that the literal indices from `first` on select.
  static size_t scalarAt(const Type *type, const Instruction &instruction, size_t first) {
    size_t at = 0;
    for (uint32_t index : llvm::drop_begin(instruction.operands, first))
      at += index * (type = type->element)->scalars();
    return at;
  }

  bool rename(const Instruction &instruction) {
    Rows rows;
    switch (instruction.opcode) {
    case Op::OpUndef:
      return define(instruction), true;
    case Op::OpCopyObject:
    case Op::OpPtrCastToGeneric:
    case Op::OpGenericCastToPtr:
    case Op::OpConstantComposite:
    case Op::OpCompositeConstruct:
      for (size_t i = 0; i < instruction.operands.size(); ++i)
        llvm::append_range(rows, operand(instruction, i).rows);
      break;
    case Op::OpCompositeExtract: {
      const Value &whole = operand(instruction, 0);
      rows = llvm::ArrayRef(whole.rows)
                 .slice(scalarAt(whole.type, instruction, 1), typeOf(instruction).scalars());
      break;
    }
    case Op::OpCompositeInsert:
      rows = operand(instruction, 1).rows;
      llvm::copy(operand(instruction, 0).rows,
                 rows.begin() + scalarAt(&typeOf(instruction), instruction, 2));
      break;
    case Op::OpVectorShuffle: {
      Rows both = operand(instruction, 0).rows;
      llvm::append_range(both, operand(instruction, 1).rows);
      for (uint32_t index : llvm::drop_begin(instruction.operands, 2))
        rows.push_back(both[index == UINT32_MAX ? 0 : index]);
      break;
    }
    default:
      return false;
    }
    return alias(instruction, rows), true;
  }

  void compute(const Instruction &instruction) {
    bool isExtended = instruction.opcode == Op::OpExtInst;
    if (!instruction.type ||
        (isExtended && module.imports.at(instruction.operands[0]) != "OpenCL.std"))
      fault("unknown opcode ", instruction.name());
    uint32_t extended = isExtended ? instruction.operands[1] : 0;
    std::vector<Value> operands;
    for (size_t i = isExtended ? 2 : 0;
         i < instruction.operands.size() && values.contains(instruction.operands[i]); ++i)
      operands.push_back(operand(instruction, i));
    const Value &result = define(instruction);
    if (FloatFunction apply =
            isExtended && result.bytes() == 4 ? libraryFunction(extended) : nullptr)
      return emit([apply, to = result.rows, from = operands[0].rows](Subgroup &subgroup, Mask) {
        for (size_t i = 0; i < to.size(); ++i)
          std::transform(subgroup.row<float>(from[i]), subgroup.row<float>(from[i]) + lanes,
                         subgroup.row<float>(to[i]), apply);
      });
    if (!emitLanewise(instruction.opcode, extended, result, operands))
      fault("unknown opcode ", instruction.name(),
            isExtended ? cat(" number ", extended, " of OpenCL.std") : "");
  }

  void defineVariable(const Instruction &instruction) {
    if (instruction.operands.size() > 1)
      fault("a variable with an initial value is not simulated");
    std::vector<Variable> &variables = layout.variables;
    alias(instruction, {newRow(8, Variable::addressOf(variables.size()))});
    variables.push_back({variables.empty() ? 0 : variables.back().offset + variables.back().bytes,
                         typeOf(instruction).element->bytes});
  }

  void transfer(const Instruction &instruction) {
    if (builtInRows.contains(instruction.operands[0]))
      return void(alias(instruction, builtInRows.at(instruction.operands[0])));
    bool loading = instruction.opcode == Op::OpLoad;
    const Value &value = loading ? define(instruction) : operand(instruction, 1);
    // The driver's compiler trusts the alignment that is claimed.
    size_t flags = loading ? 1 : 2;
    bool claimed = instruction.operands.size() > flags + 1 &&
                   instruction.operands[flags] & uint32_t(spv::MemoryAccessMask::Aligned);
    emit((loading ? loadAction
                  : storeAction)(value.rows, operand(instruction, 0).rows[0], value.bytes(),
                                 claimed ? instruction.operands[flags + 1] : value.bytes()));
  }

  /// `step` is what the first index counts.
  void chain(const Instruction &instruction, const Type *step) {
    Value pointer = operand(instruction, 0);
    for (size_t i = 1; i < instruction.operands.size(); ++i, step = step->element) {
      Value moved{&wordType, {newRow(8)}}, stride{&wordType, {newRow(8, step->bytes)}};
      emitLanewise(Op::OpPtrAccessChain, 0, moved, {pointer, operand(instruction, i), stride});
      pointer = moved;
    }
    alias(instruction, pointer.rows);
  }

  void bitcast(const Instruction &instruction) {
    const Value &from = operand(instruction, 0);
    if (from.bytes() == typeOf(instruction).scalar().bytes)
      return void(alias(instruction, from.rows));
    // A `Value` points into the module's types, which are gone when the kernel runs.
    emit([from = inputFor(from), to = inputFor(define(instruction))](Subgroup &subgroup, Mask) {
      uint64_t unit = std::min(from.bytes, to.bytes);
      for (uint64_t i = 0; i < from.bytes * from.rows.size(); i += unit) {
        char *into = subgroup.row<char>(to.rows[i / to.bytes]) + i % to.bytes;
        const char *source = subgroup.row<char>(from.rows[i / from.bytes]) + i % from.bytes;
        for (int lane = 0; lane < lanes; ++lane)
          std::memcpy(into + lane * to.bytes, source + lane * from.bytes, unit);
      }
    });
  }

  void callBuiltin(const Instruction &instruction) {
    Id callee = instruction.operands[0];
    if (!module.functions.at(callee).blocks.empty())
      fault("calls of the module's own functions are not simulated; inline them");
    std::string name = demangle(module.imports.at(callee));
    const Value &result = define(instruction);
    if (name == "get_sub_group_id" || name == "get_sub_group_local_id") {
      using enum spv::BuiltIn;
      layout.builtIns.emplace(name == "get_sub_group_id" ? SubgroupId : SubgroupLocalInvocationId,
                              inputFor(result));
      return;
    }
    std::vector<Operand> arguments;
    for (size_t i = 1; i < instruction.operands.size(); ++i)
      arguments.push_back({operand(instruction, i).rows, operand(instruction, i).bytes()});
    Action action = blockAccessAction(name, arguments);
    if (!action)
      action = matrixMultiplyAction(name, arguments, {result.rows, result.bytes()});
    if (!action)
      fault("unknown builtin ", name);
    if (entry.subgroupSize != lanes)
      fault(name, " needs a kernel that requires subgroups of 16");
    emit(std::move(action));
  }

  const SpirvModule &module;
  const EntryPoint &entry;
  const Function &source;
  llvm::Module &into;
  KernelLayout &layout;
  llvm::IRBuilder<> b;
  llvm::Function *function = nullptr;
  /// The lanes that run the current block.
  llvm::Value *active = nullptr;
  std::map<Id, Value> values;
  std::map<Id, Rows> arriving, builtInRows;
  std::map<Id, BlockState> states;
  std::vector<const Block *> order;
};

} // namespace

void translate(const SpirvModule &module, const EntryPoint &entry, const std::string &symbol,
               llvm::Module &into, KernelLayout &layout) {
  Translator(module, entry, into, layout).run(symbol);
}

} // namespace lh::xesim
