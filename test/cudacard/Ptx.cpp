#include "cudacard/Ptx.h"

#include <algorithm>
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

class KernelParser {
public:
  Kernel parse(std::istream &lines) {
    for (std::string line; std::getline(lines, line);) {
      line = line.substr(0, line.find("//"));
      std::vector<std::string> words = split(line, " \t,;");
      if (words.empty())
        continue;
      const std::string &first = words[0];
      if (first == "{")
        scopes.push_back(++scopeCount);
      else if (first == "}" && scopes.size() == 1)
        break;
      else if (first == "}")
        scopes.pop_back();
      else if (first == ".param")
        addParameter(words);
      else if (first == ".reqnctapercluster")
        kernel.cluster = std::stoi(words[1]);
      else if (first.back() == ':')
        addLabel(words, lines);
      else if (first[0] != '.' && first != ")")
        statements.push_back({line, scopes.back()});
    }
    for (const Statement &statement : statements)
      kernel.instructions.push_back(instructionOf(statement));
    kernel.registers = registers.size();
    return kernel;
  }

private:
  struct Statement {
    std::string text;
    int scope;
  };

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
    if (word == "shared")
      return {Zero, sharedBase};
    if (word.starts_with("0f"))
      return {Zero, std::stoull(word.substr(2), nullptr, 16)};
    if (word[0] == '-' || std::isdigit(word[0]))
      return {Zero, std::stoull(word, nullptr, 0)};
    if (auto label = labels.find({scope, word}); label != labels.end())
      return {Zero, label->second};
    if (word.find('.') != word.npos && !registers.contains(word))
      throw std::runtime_error("unknown register " + word);
    return {registers.emplace(word, registers.size()).first->second};
  }

  Instruction instructionOf(const Statement &statement) {
    Instruction instruction;
    instruction.text = statement.text.substr(0, 160);
    std::istringstream text(statement.text.substr(0, statement.text.find(';')));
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
  std::map<std::pair<int, std::string>, size_t> labels;
  std::map<std::string, std::string> branchTables;
  std::map<std::string, int> registers = {{"", Zero},
                                          {"_", Discard},
                                          {"%tid.x", ThreadX},
                                          {"%ctaid.x", BlockX},
                                          {"%ctaid.y", BlockY},
                                          {"%ctaid.z", BlockZ},
                                          {"%cluster_ctarank", ClusterRank}};
};

} // namespace

bool Instruction::has(std::string_view word) const {
  return std::ranges::find(words, word) != words.end();
}

std::map<std::string, Kernel> parsePtx(const std::string &ptx) {
  std::map<std::string, Kernel> kernels;
  std::istringstream lines(ptx);
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with(".visible .entry"))
      kernels[split(line, " (")[2]] = KernelParser().parse(lines);
  return kernels;
}

} // namespace cudacard
