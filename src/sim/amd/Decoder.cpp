// LLVM installs no header with its AMDGPU opcodes, so an instruction is read from its printed form.

#include "sim/Findings.h"
#include "sim/amd/Instruction.h"

#include <cstring>
#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <llvm/Config/Targets.h>
#include <memory>
#include <set>

namespace lh::sim::amd {
namespace {

/// At the commas and spaces that no bracket encloses.
std::vector<std::string> wordsOf(std::string_view text) {
  std::vector<std::string> words = {""};
  int depth = 0;
  for (char c : text) {
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    if (depth > 0 || (c != ',' && c != ' '))
      words.back() += c;
    else if (!words.back().empty())
      words.emplace_back();
  }
  std::erase(words, "");
  return words;
}

bool unwrap(std::string_view &text, std::string_view open, std::string_view close) {
  if (!text.starts_with(open) || !text.ends_with(close) || text.size() <= open.size())
    return false;
  text = text.substr(open.size(), text.size() - open.size() - close.size());
  return true;
}

bool isDigit(char c) { return c >= '0' && c <= '9'; }

/// Such as v7 or s[4:7].
bool readRegisters(std::string_view text, Operand &operand) {
  if (text.size() < 2 || !std::strchr("vas", text[0]) || (!isDigit(text[1]) && text[1] != '['))
    return false;
  auto numberAt = [&](size_t at) {
    return static_cast<int>(std::strtol(std::string(text.substr(at)).c_str(), nullptr, 10));
  };
  int first = numberAt(text[1] == '[' ? 2 : 1);
  operand.kind = text[0] == 's' ? Operand::Kind::Scalar : Operand::Kind::Vector;
  operand.index = first + (text[0] == 'a' ? FirstAccumulator : 0);
  operand.count = text[1] == '[' ? numberAt(text.find(':') + 1) - first + 1 : 1;
  return true;
}

bool readNumber(std::string_view text, Operand &operand) {
  if (!isDigit(text[text[0] == '-']))
    return false;
  std::string digits(text);
  if (digits.find('.') != std::string::npos) {
    operand.kind = Operand::Kind::Float;
    operand.real = std::strtod(digits.c_str(), nullptr);
    return true;
  }
  bool isHex = digits.find('x') != std::string::npos;
  operand.kind = isHex ? Operand::Kind::Literal : Operand::Kind::Integer;
  operand.bits = std::strtoull(digits.c_str(), nullptr, 0);
  return true;
}

std::optional<Operand> operandOf(std::string_view text) {
  using enum Operand::Kind;
  static const std::map<std::string_view, Operand> named = {
      {"off", {}},
      {"vcc", {Scalar, Vcc, 2}},
      {"vcc_lo", {Scalar, Vcc}},
      {"vcc_hi", {Scalar, Vcc + 1}},
      {"exec", {Scalar, Exec, 2}},
      {"exec_lo", {Scalar, Exec}},
      {"exec_hi", {Scalar, Exec + 1}},
      {"flat_scratch", {Scalar, FlatScratch, 2}},
      {"flat_scratch_lo", {Scalar, FlatScratch}},
      {"flat_scratch_hi", {Scalar, FlatScratch + 1}},
      {"m0", {Scalar, M0}},
      {"src_scc", {Scalar, Scc}},
      {"src_shared_base", {.kind = Integer, .bits = ldsAperture}},
      {"src_private_base", {.kind = Integer, .bits = scratchAperture}}};
  bool negated =
      unwrap(text, "neg(", ")") || (text.size() > 1 && !isDigit(text[1]) && unwrap(text, "-", ""));
  bool absolute = unwrap(text, "|", "|"), signExtended = unwrap(text, "sext(", ")");
  unwrap(text, "lit(", ")");
  Operand operand;
  if (named.contains(text))
    operand = named.at(text);
  else if (!readRegisters(text, operand) && !readNumber(text, operand))
    return std::nullopt;
  operand.negated = negated;
  operand.absolute = absolute;
  operand.signExtended = signExtended;
  return operand;
}

/// False for one that is not simulated.
bool readModifier(const std::string &word, Instruction &instruction) {
  static const std::map<std::string, bool Instruction::*> flags = {
      {"clamp", &Instruction::clamps},
      {"offen", &Instruction::hasLaneOffset},
      {"lds", &Instruction::toLds},
      {"sc0", &Instruction::returnsOld}};
  static const std::map<std::string, int Instruction::*> numbers = {
      {"offset", &Instruction::offset},        {"offset0", &Instruction::offset},
      {"offset1", &Instruction::secondOffset}, {"op_sel", &Instruction::select},
      {"op_sel_hi", &Instruction::selectHigh}, {"neg_lo", &Instruction::negateLow},
      {"neg_hi", &Instruction::negateHigh},    {"bitop3", &Instruction::truthTable},
      {"cbsz", &Instruction::formatOfA},       {"blgp", &Instruction::formatOfB}};
  static const std::set<std::string> cacheHints = {"sc1", "nt", "glc", "slc"};
  size_t colon = std::min(word.find(':'), word.size());
  std::string name = word.substr(0, colon), value = word.substr(std::min(colon + 1, word.size()));
  auto number = static_cast<int>(std::strtol(value.c_str(), nullptr, 0));
  if (value.starts_with('[')) // a list of bits
    for (size_t i = 1; i < value.size(); i += 2)
      number |= (value[i] == '1') << i / 2;
  if (flags.contains(name))
    instruction.*flags.at(name) = true;
  else if (numbers.contains(name))
    instruction.*numbers.at(name) = number;
  else if (name == "mul" || name == "div")
    instruction.scale = name == "mul" ? static_cast<float>(number) : 0.5F;
  else
    return cacheHints.contains(name) || instruction.encoding != Instruction::Encoding::Plain;
  return true;
}

void listRegisters(Instruction &instruction, const Semantics &semantics) {
  for (const Operand &operand : instruction.operands)
    for (int i = 0; i < operand.count; ++i) {
      if (operand.kind == Operand::Kind::Vector)
        instruction.registers.push_back(operand.index + i);
      if (operand.kind == Operand::Kind::Scalar)
        instruction.registers.push_back(VectorRegisters + operand.index + i);
    }
  bool isAtomic = semantics.queue == VectorMemory && semantics.loads && semantics.globalWrite;
  if (semantics.loads && !instruction.toLds && (!isAtomic || instruction.returnsOld))
    instruction.results = instruction.operands[0].count;
}

void parse(Instruction &instruction, const InstructionSet &known) {
  using enum Instruction::Encoding;
  std::vector<std::string> words = wordsOf(instruction.text);
  std::string_view opcode = words[0];
  for (auto [suffix, encoding] :
       {std::pair{"_e32", Plain}, {"_e64", Plain}, {"_sdwa", Sdwa}, {"_dpp", Dpp}})
    if (unwrap(opcode, "", suffix))
      instruction.encoding = encoding;
  auto found = known.find(opcode);
  if (found == known.end())
    return;
  for (size_t i = 1; i < words.size() && opcode != "s_waitcnt"; ++i) {
    if (std::optional<Operand> operand = operandOf(words[i]))
      instruction.operands.push_back(*operand);
    else if (!readModifier(words[i], instruction))
      return;
  }
  listRegisters(instruction, found->second);
  instruction.semantics = &found->second;
}

} // namespace

std::vector<Instruction> decode(std::span<const std::byte> code, uint64_t address, Chip chip) {
#if LLVM_HAS_AMDGPU_TARGET
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
#endif
  std::unique_ptr<void, void (*)(void *)> disassembler(
      LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", nameOf(chip), nullptr, 0, nullptr, nullptr),
      LLVMDisasmDispose);
  if (!disassembler)
    unsupported("the LLVM that lh was built with has no AMDGPU back end");
  std::vector<Instruction> all;
  for (size_t at = 0; at + 4 <= code.size(); at += all.back().size) {
    Instruction &instruction = all.emplace_back();
    instruction.address = address + at;
    std::memcpy(instruction.words.data(), &code[at], std::min<size_t>(8, code.size() - at));
    std::array<char, 256> text = {};
    auto *bytes = reinterpret_cast<uint8_t *>(const_cast<std::byte *>(&code[at]));
    size_t size = LLVMDisasmInstruction(disassembler.get(), bytes, code.size() - at,
                                        instruction.address, text.data(), text.size());
    instruction.size = std::max<size_t>(size, 4);
    instruction.text = size ? trim(text.data()) : cat(".long ", hexAddress(instruction.words[0]));
    parse(instruction, instructionSetOf(chip));
  }
  return all;
}

} // namespace lh::sim::amd
