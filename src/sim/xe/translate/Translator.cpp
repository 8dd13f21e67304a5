#include "sim/xe/translate/Translator.h"

namespace lh::sim::xe {

Value Operation::operand(size_t index) const { return translator.valueOf(literal(index)); }

std::vector<Value> Operation::operands(size_t first) const {
  std::vector<Value> all;
  for (size_t i = first; i < words.size(); ++i)
    all.push_back(operand(i));
  return all;
}

uint32_t Operation::literal(size_t index) const {
  if (index >= words.size())
    fault(Problem::InvalidModule, name(), " has too few operands");
  return words[index];
}

uint64_t Operation::constant(size_t index) const {
  std::optional<uint64_t> value = translator.builder.constantIn(operand(index).first());
  if (!value)
    unsupported("operand ", index, " of ", name(), " is simulated only as a constant");
  return *value;
}

const Type &Operation::type() const { return translator.module.types.at(instruction.type); }

const Decorations &Operation::decorations() const {
  return translator.module.decorationsOf(instruction.result);
}

Handler perScalar(std::function<Row(Builder &, const Operation &, const Rows &)> scalar) {
  return [scalar = std::move(scalar)](Builder &builder, const Operation &operation) {
    std::vector<Value> operands = operation.operands();
    Rows result;
    for (size_t i = 0; i < operation.type().scalars; ++i) {
      Rows in;
      for (const Value &operand : operands)
        in.push_back(operand.rowFor(i));
      result.push_back(scalar(builder, operation, in));
    }
    return result;
  };
}

/// The functions that give a work-item its place, where a compiler leaves them as calls.
static void addWorkItemFunctions(Handlers &handlers) {
  using enum spv::BuiltIn;
  for (auto [name, builtIn] : {std::pair{"get_sub_group_id", SubgroupId},
                               {"get_sub_group_local_id", SubgroupLocalInvocationId},
                               {"get_sub_group_size", SubgroupSize},
                               {"get_max_sub_group_size", SubgroupMaxSize},
                               {"get_num_sub_groups", NumSubgroups}})
    handlers.builtins[name] = [builtIn](Builder &, const Operation &operation) {
      return operation.translator.builtInRows(builtIn, operation.type());
    };
}

static const Handlers &allHandlers() {
  static const Handlers all = [] {
    Handlers handlers;
    for (auto add : {addArithmetic, addAtomics, addBarriers, addBlockAccess, addCollectives,
                     addComposites, addConversions, addFloatFunctions, addIntegerFunctions,
                     addMatrixMultiply, addMemoryAccess, addPrintf, addWorkItemFunctions})
      add(handlers);
    handlers.add({Op::OpNop, Op::OpLoopMerge, Op::OpSelectionMerge, Op::OpLoopControlINTEL,
                  Op::OpLifetimeStart, Op::OpLifetimeStop, Op::OpAssumeTrueKHR},
                 [](Builder &, const Operation &) { return Rows(); });
    return handlers;
  }();
  return all;
}

//===- Arguments, constants and variables -----------------------------------------------------===//

std::string Translator::describeVariable(Id id, const char *memory) const {
  auto name = module.names.find(id);
  return name == module.names.end() ? cat("a ", memory, " variable")
                                    : cat("the ", memory, " variable '", name->second, "'");
}

uint64_t Translator::addLocal(LocalVariable variable) {
  std::vector<LocalVariable> &locals = builder.program.locals;
  if (locals.size() == LocalAddresses::slots)
    unsupported("more than ", LocalAddresses::slots, " local variables are not simulated");
  locals.push_back(std::move(variable));
  return LocalAddresses::of(locals.size() - 1);
}

Value Translator::defineArgument(const Instruction &parameter) {
  using Kind = Argument::Kind;
  const Type &type = module.types.at(parameter.type);
  std::vector<Argument> &arguments = builder.program.arguments;
  bool isPointer = type.kind == Type::Kind::Pointer;
  std::string name = cat("argument ", arguments.size());
  if (isPointer && type.storage == spv::StorageClass::Workgroup) {
    uint64_t address = addLocal({name, 0, arguments.size()});
    arguments.push_back({Kind::LocalMemory});
    return {&type, {builder.constant(Scalar::I64, address)}};
  }
  if (module.decorationsOf(parameter.result).byValue) {
    uint64_t address = builder.addPrivate(name, type.pointee());
    arguments.push_back(
        {.kind = Kind::Structure, .bytes = type.pointee().bytes, .address = address});
    return {&type, {builder.constant(Scalar::I64, address)}};
  }
  arguments.push_back(
      {isPointer ? Kind::Pointer : Kind::Value, type.bytes, builder.newRows(type), type.leaves()});
  return {&type, arguments.back().rows};
}

Rows Translator::builtInRows(spv::BuiltIn builtIn, const Type &type) {
  return builder.program.builtIns.emplace_back(builtIn, builder.newRows(type)).second;
}

void Translator::writeConstant(Id id, std::byte *to) {
  const Instruction &constant = module.globals.at(id);
  const Type &type = module.types.at(constant.type);
  if (constant.opcode == Op::OpConstantComposite ||
      constant.opcode == Op::OpSpecConstantComposite) {
    for (size_t i = 0; i < std::min<uint64_t>(constant.operands.size(), type.count); ++i)
      writeConstant(constant.operands[i], to + type.offsetOf(i));
  } else if (constant.opcode != Op::OpConstantNull && constant.opcode != Op::OpUndef) {
    std::vector<Leaf> leaves = type.leaves();
    for (size_t i = 0; i < leaves.size(); ++i) {
      std::optional<uint64_t> bits = module.literalOf(id);
      uint64_t value = bits ? *bits : builder.constantIn(valueOf(id).rows.at(i)).value_or(0);
      std::memcpy(to + leaves[i].offset, &value, bytesOf(leaves[i].scalar));
    }
  }
}

uint64_t Translator::addressOfGlobal(const Instruction &variable) {
  const Type &pointer = module.types.at(variable.type), &type = pointer.pointee();
  const Decorations &decorations = module.decorationsOf(variable.result);
  if (decorations.builtIn) {
    uint64_t address = builder.addPrivate("a built-in variable", type);
    Row start = builder.constant(Scalar::I64, address);
    builder.program.builtIns.emplace_back(
        *decorations.builtIn, builder.privateRows(start, type.leaves()).value_or(Rows()));
    return address;
  }
  if (pointer.storage == spv::StorageClass::Workgroup)
    return addLocal({describeVariable(variable.result, "local"), type.bytes});
  if (decorations.imported)
    unsupported("unknown variable ", decorations.linkName);
  if (pointer.storage == spv::StorageClass::Function ||
      pointer.storage == spv::StorageClass::Private)
    unsupported("private variables outside functions are not simulated");
  if (!variables.byId.contains(variable.result)) {
    auto allocation = allocate(std::max<uint64_t>(type.bytes, 1), Placement::Device);
    variables.byId[variable.result] = allocation;
    std::memset(allocation->bytesAt(allocation->address), 0, type.bytes);
    if (variable.operands.size() > 1) {
      if (module.types.at(module.globals.at(variable.operands[1]).type).bytes != type.bytes)
        fault(Problem::InvalidModule, "a variable's initial value has another type");
      writeConstant(variable.operands[1], allocation->bytesAt(allocation->address));
    }
  }
  return variables.byId[variable.result]->address;
}

Rows Translator::defineGlobal(const Instruction &global) {
  const Type &type = module.types.at(global.type);
  if (std::optional<uint64_t> bits = module.literalOf(global.result))
    return {builder.constant(type.scalar, *bits)};
  if (global.opcode == Op::OpVariable)
    return {builder.constant(Scalar::I64, addressOfGlobal(global))};
  Operation operation(*this, global);
  if (global.opcode == Op::OpSpecConstantOp) {
    operation.opcode = Op(operation.literal(0));
    operation.words = operation.words.subspan(1);
  }
  // It is defined where it is first used, so it must fold to serve the other uses.
  size_t steps = builder.program.steps.size();
  Rows rows = dispatch(operation);
  if (builder.program.steps.size() != steps)
    unsupported(operation.name(), " is not simulated in a constant");
  return rows;
}

Value Translator::valueOf(Id id) {
  if (!calls.empty())
    if (auto found = calls.back().values.find(id); found != calls.back().values.end())
      return found->second;
  if (auto found = globals.find(id); found != globals.end())
    return found->second;
  auto global = module.globals.find(id);
  if (global == module.globals.end())
    unsupported("%", id, " is used, and is defined by no instruction that is simulated");
  // The empty entry ends a constant that is made of itself.
  Value &value = globals[id] = {&module.types.at(global->second.type)};
  value.rows = defineGlobal(global->second);
  return value;
}

//===- Instructions ---------------------------------------------------------------------------===//

void Translator::translateKernel(const EntryPoint &entry) {
  const Function &function = module.functions.at(entry.function);
  std::vector<Value> arguments;
  arguments.reserve(function.parameters.size());
  for (const Instruction &parameter : function.parameters)
    arguments.push_back(defineArgument(parameter));
  inlineCall(function, arguments, Type());
  builder.finish();
}

void Translator::translate(const Instruction &instruction) {
  builder.setSite(instruction.line ? cat(module.strings.at(instruction.file), ':', instruction.line)
                                   : std::string());
  Operation operation(*this, instruction);
  if (instruction.opcode == Op::OpExtInst) {
    const std::string &set = module.strings.at(operation.literal(0));
    if (set.starts_with("NonSemantic.") || lowercase(set).find("debug") != std::string::npos)
      return;
    if (set != "OpenCL.std")
      unsupported("unknown set of extended instructions ", set);
    operation.opcode = extendedOp(operation.literal(1));
    operation.words = operation.words.subspan(2);
  }
  Rows rows =
      instruction.opcode == Op::OpFunctionCall ? callFunction(operation) : dispatch(operation);
  if (!instruction.type)
    return;
  if (rows.size() != operation.type().scalars)
    fault(Problem::InvalidModule, operation.name(), " has a result of the wrong type");
  calls.back().values[instruction.result] = {&operation.type(), std::move(rows)};
}

Rows Translator::dispatch(const Operation &operation) {
  auto handler = allHandlers().opcodes.find(operation.opcode);
  if (handler == allHandlers().opcodes.end())
    unsupported("unknown opcode ", operation.name());
  return handler->second(builder, operation);
}

/// `_Z3fooii` gives `foo`.
static std::string demangled(const std::string &symbol) {
  char *end = nullptr;
  size_t length = symbol.starts_with("_Z") ? std::strtoul(&symbol[2], &end, 10) : 0;
  return length ? symbol.substr(end - symbol.data(), length) : symbol;
}

Rows Translator::callFunction(Operation operation) {
  Id callee = operation.literal(0);
  operation.words = operation.words.subspan(1);
  const Function &function = module.functions.at(callee);
  if (function.blocks.empty()) {
    operation.builtin = demangled(module.decorationsOf(callee).linkName);
    const Handler *match = nullptr;
    for (const auto &[start, handler] : allHandlers().builtins)
      if (operation.builtin.starts_with(start))
        match = &handler;
    if (!match)
      unsupported("unknown builtin ", operation.builtin);
    return (*match)(builder, operation);
  }
  std::vector<Value> arguments = operation.operands();
  for (size_t i = 0; i < arguments.size(); ++i)
    if (module.decorationsOf(function.parameters.at(i).result).byValue) {
      const Type &type = arguments[i].type->pointee();
      Rows contents = load(builder, arguments[i], type.leaves(), 1);
      arguments[i].rows = {builder.constant(Scalar::I64, builder.addPrivate("a parameter", type))};
      store(builder, arguments[i], type.leaves(), contents, 1);
    }
  return inlineCall(function, arguments, operation.type());
}

} // namespace lh::sim::xe
