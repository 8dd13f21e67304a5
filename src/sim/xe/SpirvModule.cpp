#include "sim/xe/SpirvModule.h"

#include <cstring>

namespace lh::sim::xe {

static std::string textOf(std::span<const uint32_t> words) {
  const char *start = reinterpret_cast<const char *>(words.data());
  return {start, strnlen(start, words.size_bytes())};
}

std::string Instruction::text(size_t operand) const {
  return textOf(std::span(operands).subspan(std::min(operand, operands.size())));
}

SpirvModule::SpirvModule(std::span<const uint32_t> words, Specialiser specialiser)
    : specialiser(std::move(specialiser)) {
  constexpr size_t headerWords = 5;
  if (words.size() < headerWords || words[0] != spv::MagicNumber)
    fault(Problem::InvalidModule, "the module is not SPIR-V");
  for (std::span rest = words.subspan(headerWords); !rest.empty();) {
    Instruction instruction = {Op(rest[0] & spv::OpCodeMask)};
    auto [hasResult, hasType] = formOf(instruction.opcode);
    size_t count = rest[0] >> spv::WordCountShift, first = 1 + hasType + hasResult;
    if (count < first || count > rest.size())
      fault(Problem::InvalidModule, "the SPIR-V is not valid: it is cut short at word ",
            words.size() - rest.size());
    instruction.type = hasType ? rest[1] : 0;
    instruction.result = hasResult ? rest[first - 1] : 0;
    instruction.operands.assign(rest.data() + first, rest.data() + count);
    add(std::move(instruction));
    rest = rest.subspan(count);
  }
  for (const Instruction &mode : modes)
    setMode(mode);
  if (current)
    fault(Problem::InvalidModule, "the SPIR-V is not valid: it ends inside a function");
}

void SpirvModule::add(Instruction instruction) {
  const std::vector<uint32_t> &operands = instruction.operands;
  switch (instruction.opcode) {
  case Op::OpName:
    names[operands.at(0)] = instruction.text(1);
    return;
  case Op::OpString:
  case Op::OpExtInstImport:
    strings[instruction.result] = instruction.text(0);
    return;
  case Op::OpLine:
    file = operands.at(0);
    line = operands.at(1);
    return;
  case Op::OpNoLine:
    line = 0;
    return;
  case Op::OpMemoryModel:
    if (spv::AddressingModel(operands.at(0)) != spv::AddressingModel::Physical64)
      unsupported("the addressing model must be Physical64");
    return;
  case Op::OpEntryPoint:
    entryPoints[instruction.text(2)] = {operands.at(1)};
    return;
  case Op::OpExecutionMode:
  case Op::OpExecutionModeId:
    modes.push_back(std::move(instruction));
    return;
  case Op::OpDecorate:
    decorate(operands.at(0), std::span(operands).subspan(1));
    return;
  case Op::OpGroupDecorate:
    for (size_t i = 1; i < operands.size(); ++i)
      for (const std::vector<uint32_t> &words : Decorations(decorationsOf(operands[0])).written)
        decorate(operands[i], words);
    return;
  case Op::OpFunction:
    current = &functions[instruction.result];
    return;
  case Op::OpFunctionEnd:
    current = nullptr;
    line = 0;
    return;
  default:
    break;
  }
  if (!current) {
    if (!instruction.type && nameOf(instruction.opcode).starts_with("OpType"))
      addType(instruction);
    else if (instruction.result)
      globals[instruction.result] = instruction;
  } else if (instruction.opcode == Op::OpFunctionParameter) {
    current->parameters.push_back(std::move(instruction));
  } else if (instruction.opcode == Op::OpLabel) {
    current->blocks.push_back({instruction.result});
  } else if (!current->blocks.empty()) {
    instruction.file = file;
    instruction.line = line;
    current->blocks.back().instructions.push_back(std::move(instruction));
  }
}

void SpirvModule::decorate(Id target, std::span<const uint32_t> words) {
  if (words.empty())
    return;
  Decorations &all = decorations[target];
  uint32_t value = words.size() > 1 ? words[1] : 0;
  switch (spv::Decoration(words[0])) {
    using enum spv::Decoration;
  case BuiltIn:
    all.builtIn = spv::BuiltIn(value);
    break;
  case LinkageAttributes:
    all.linkName = textOf(words.subspan(1));
    all.imported = spv::LinkageType(words.back()) == spv::LinkageType::Import;
    break;
  case SaturatedConversion:
    all.saturated = true;
    break;
  case FPRoundingMode:
    all.rounding = Rounding(value & 3);
    break;
  case SpecId:
    all.specialisation = value;
    break;
  case CPacked:
    all.packed = true;
    break;
  case FuncParamAttr:
    all.byValue |= spv::FunctionParameterAttribute(value) == spv::FunctionParameterAttribute::ByVal;
    break;
  default:
    return;
  }
  all.written.emplace_back(words.begin(), words.end());
}

void SpirvModule::setMode(const Instruction &instruction) {
  const std::vector<uint32_t> &operands = instruction.operands;
  auto mode = spv::ExecutionMode(operands.at(1));
  for (auto &[name, entry] : entryPoints) {
    if (entry.function != operands[0])
      continue;
    if (mode == spv::ExecutionMode::LocalSize)
      entry.groupSize = {operands.at(2), operands.at(3), operands.at(4)};
    else if (mode == spv::ExecutionMode::LocalSizeId)
      for (size_t axis = 0; axis < 3; ++axis)
        entry.groupSize[axis] = literalOf(operands.at(2 + axis)).value_or(0);
    else if (mode == spv::ExecutionMode::SubgroupSize)
      entry.subgroupSize = operands.at(2);
    else if (mode == spv::ExecutionMode::DenormFlushToZero)
      unsupported("the execution mode DenormFlushToZero is not simulated");
    else if (mode == spv::ExecutionMode::RoundingModeRTZ)
      unsupported("the execution mode RoundingModeRTZ is not simulated");
  }
}

const Decorations &SpirvModule::decorationsOf(Id id) const {
  static const Decorations none;
  auto found = decorations.find(id);
  return found == decorations.end() ? none : found->second;
}

std::optional<uint64_t> SpirvModule::literalOf(Id id) const {
  auto found = globals.find(id);
  if (found == globals.end() || !types.contains(found->second.type))
    return std::nullopt;
  const Instruction &constant = found->second;
  const Type &type = types.at(constant.type);
  if (type.kind != Type::Kind::Bool && type.kind != Type::Kind::Number)
    return std::nullopt;
  if (std::optional<uint32_t> number = decorationsOf(id).specialisation)
    if (std::optional<uint64_t> given = specialiser(*number, type.bytes))
      return type.kind == Type::Kind::Bool ? *given != 0 : *given;
  const std::vector<uint32_t> &words = constant.operands;
  switch (constant.opcode) {
  case Op::OpConstant:
  case Op::OpSpecConstant:
    return (words.at(0) | (words.size() > 1 ? uint64_t{words[1]} << 32 : 0)) & allOnes(type.scalar);
  case Op::OpConstantTrue:
  case Op::OpSpecConstantTrue:
    return 1;
  case Op::OpConstantFalse:
  case Op::OpSpecConstantFalse:
  case Op::OpConstantNull:
    return 0;
  default:
    return std::nullopt;
  }
}

} // namespace lh::sim::xe
