#include "cudacard/Ptx.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <set>
#include <sstream>
#include <stdexcept>

namespace cudacard {
namespace {

std::vector<std::string> split(const std::string &text, const char *separators) {
  std::vector<std::string> words;
  for (size_t end = 0, start; (start = text.find_first_not_of(separators, end)) != text.npos;) {
    end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

uint64_t numberOf(const std::string &word) {
  bool isFloat = word.starts_with("0f") || word.starts_with("0d");
  return isFloat ? std::stoull(word.substr(2), nullptr, 16) : std::stoull(word, nullptr, 0);
}

uint64_t aligned(uint64_t bytes, uint64_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

/// Such as `.shared .align 4 .b8 name[128];`
struct Variable {
  std::string space, name;
  uint64_t alignment = 1;
  /// Empty for dynamic shared memory.
  std::vector<std::byte> contents;
};

std::optional<Variable> variableOf(const std::string &line) {
  size_t equals = std::min(line.find('='), line.size());
  std::vector<std::string> words = split(line.substr(0, equals), " \t;");
  std::erase_if(words, [](const std::string &word) {
    return word == ".visible" || word == ".weak" || word == ".extern";
  });
  static const std::set<std::string> spaces = {".shared", ".local", ".global", ".const"};
  if (words.size() != 5 || !spaces.contains(words[0]))
    return std::nullopt;
  std::vector<std::string> nameAndCount = split(words[4], "[]");
  size_t width = std::stoi(words[3].substr(2)) / 8, count = words[4].back() == ']' ? 0 : 1;
  if (nameAndCount.size() > 1)
    count = std::stoull(nameAndCount[1]);
  Variable variable = {words[0], nameAndCount[0], std::stoull(words[2]),
                       std::vector<std::byte>(width * count)};
  size_t at = 0;
  for (const std::string &word : split(line.substr(equals), "={}, ;")) {
    uint64_t value = numberOf(word);
    std::memcpy(&variable.contents.at(at), &value, width);
    at += width;
  }
  return variable;
}

class KernelParser {
public:
  KernelParser(std::map<std::string, Variable> variables, std::shared_ptr<Tables> tables)
      : variables(std::move(variables)) {
    kernel.tables = std::move(tables);
    const std::pair<std::string, int> triples[] = {
        {"%tid.", ThreadX}, {"%ctaid.", BlockX}, {"%ntid.", BlockSizeX}, {"%nctaid.", GridSizeX}};
    for (const auto &[name, first] : triples)
      for (int axis = 0; axis < 3; ++axis)
        registers[name + "xyz"[axis]] = first + axis;
  }

  Kernel parse(std::istream &lines) {
    for (std::string line; !ended && std::getline(lines, line);)
      for (const std::string &part : split(line.substr(0, line.find("//")), ";"))
        read(part, lines);
    for (const Statement &statement : statements)
      kernel.instructions.push_back(instructionOf(statement));
    kernel.registers = registers.size();
    kernel.sharedBytes = aligned(kernel.sharedBytes, dynamicAlignment);
    return kernel;
  }

private:
  struct Statement {
    std::string text;
    int scope;
  };

  void read(const std::string &text, std::istream &lines) {
    std::vector<std::string> words = split(text, " \t,");
    if (words.empty())
      return;
    const std::string &first = words[0];
    if (first[0] == '{') {
      scopes.push_back(++scopeCount);
      read(text.substr(text.find('{') + 1), lines);
    } else if (first == "}") {
      scopes.pop_back();
      ended = scopes.empty();
    } else if (first[0] == '.') {
      readDirective(text, words);
    } else if (first.back() == ':') {
      addLabel(words, lines);
    } else if (first != ")") {
      statements.push_back({text, scopes.back()});
    }
  }

  void readDirective(const std::string &text, const std::vector<std::string> &words) {
    if (words[0] == ".param") {
      addParameter(words);
    } else if (words[0] == ".reqnctapercluster") {
      kernel.cluster = std::stoi(words[1]);
    } else if (words[0] == ".maxntid" || words[0] == ".reqntid") {
      kernel.mostThreads = 1;
      for (size_t i = 1; i < words.size(); ++i)
        kernel.mostThreads *= std::stoi(words[i]);
    } else if (words[0] == ".reg") {
      for (size_t i = 2; i < words.size(); ++i)
        declared.insert(words[i].substr(0, words[i].find('<')));
    } else if (std::optional<Variable> variable = variableOf(text)) {
      variables[variable->name] = *variable;
    }
  }

  /// A variable takes room only in the kernels that use it.
  Term addressOf(const Variable &variable) {
    if (auto table = kernel.tables->find(variable.name); table != kernel.tables->end())
      return {Zero, reinterpret_cast<uint64_t>(table->second.data())};
    if (variable.contents.empty()) {
      dynamicAlignment = std::max(dynamicAlignment, variable.alignment);
      return {DynamicShared};
    }
    if (!addresses.contains(variable.name)) {
      bool isShared = variable.space == ".shared";
      uint64_t &used = isShared ? kernel.sharedBytes : kernel.localBytes;
      used = aligned(used, variable.alignment);
      addresses[variable.name] = (isShared ? sharedBase : localBase) + used;
      used += variable.contents.size();
    }
    return {Zero, addresses[variable.name]};
  }

  void addParameter(const std::vector<std::string> &words) {
    std::vector<std::string> nameAndCount = split(words.back(), "[]");
    registers.emplace(nameAndCount[0], registers.size());
    kernel.parameterBytes.push_back(nameAndCount.size() > 1 ? std::stoi(nameAndCount[1])
                                                            : std::stoi(words[1].substr(2)) / 8);
  }

  void addLabel(const std::vector<std::string> &words, std::istream &lines) {
    std::string name = words[0].substr(0, words[0].size() - 1), targets;
    if (words.back() != ".branchtargets")
      labels[{scopes.back(), name}] = statements.size();
    else if (std::getline(lines, targets, ';'))
      branchTables[name] = targets;
  }

  Term termOf(const std::string &word, int scope) {
    if (size_t plus = word.find('+'); plus != word.npos) {
      Term term = termOf(word.substr(0, plus), scope);
      return {term.reg, term.constant + std::stoll(word.substr(plus + 1))};
    }
    if (word[0] == '-' || std::isdigit(word[0]))
      return {Zero, numberOf(word)};
    if (auto variable = variables.find(word); variable != variables.end())
      return addressOf(variable->second);
    if (auto label = labels.find({scope, word}); label != labels.end())
      return {Zero, label->second};
    std::string family = word.substr(0, word.find_last_not_of("0123456789") + 1);
    if (!registers.contains(word) && !declared.contains(word) && !declared.contains(family))
      throw std::runtime_error("unknown register " + word);
    return {registers.emplace(word, registers.size()).first->second};
  }

  Instruction instructionOf(const Statement &statement) {
    Instruction instruction;
    instruction.text = statement.text.substr(0, 160);
    std::istringstream text(statement.text);
    std::string opcode;
    text >> opcode;
    if (opcode[0] == '@') {
      instruction.negated = opcode[1] == '!';
      instruction.guard = termOf(opcode.substr(1 + instruction.negated), statement.scope);
      text >> opcode;
    }
    instruction.words = split(opcode, ".");
    int depth = 0;
    for (std::string word; text >> word;) {
      if (depth == 0)
        instruction.operands.emplace_back();
      for (char c : word)
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
      if (branchTables.contains(word))
        word = branchTables[word];
      for (const std::string &term : split(word, "[]{}|, \t\n"))
        instruction.operands.back().push_back(termOf(term, statement.scope));
    }
    return instruction;
  }

  Kernel kernel;
  std::vector<Statement> statements;
  std::vector<int> scopes;
  int scopeCount = 0;
  bool ended = false;
  std::map<std::string, Variable> variables;
  std::map<std::string, uint64_t> addresses;
  uint64_t dynamicAlignment = 1;
  std::set<std::string> declared;
  std::map<std::pair<int, std::string>, size_t> labels;
  std::map<std::string, std::string> branchTables;
  std::map<std::string, int> registers = {{"", Zero},
                                          {"_", Discard},
                                          {"(carry)", Carry},
                                          {"%laneid", Lane},
                                          {"%warpid", WarpInBlock},
                                          {"(dynamic shared)", DynamicShared},
                                          {"%cluster_ctarank", ClusterRank}};
};

} // namespace

bool Instruction::has(std::string_view word) const {
  return std::ranges::find(words, word) != words.end();
}

bool Instruction::hasOnly(const std::string &known, size_t types) const {
  std::vector<std::string> allowed = split(known, " ");
  return words.size() > types &&
         std::all_of(words.begin() + 1, words.end() - types, [&](const std::string &word) {
           return std::ranges::count(allowed, word) > 0;
         });
}

std::map<std::string, Kernel> parsePtx(const std::string &ptx) {
  std::map<std::string, Kernel> kernels;
  std::istringstream lines(ptx);
  std::map<std::string, Variable> variables;
  auto tables = std::make_shared<Tables>();
  for (std::string line; std::getline(lines, line);) {
    line = line.substr(0, line.find("//"));
    if (line.starts_with(".visible .entry")) {
      kernels[split(line, " (")[2]] = KernelParser(variables, tables).parse(lines);
    } else if (std::optional<Variable> variable = variableOf(line)) {
      if (variable->space != ".shared")
        (*tables)[variable->name] = std::move(variable->contents);
      variables[variable->name] = *variable;
    }
  }
  return kernels;
}

} // namespace cudacard
