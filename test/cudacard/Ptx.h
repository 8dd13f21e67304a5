#pragma once

// Reads PTX as LLVM prints it.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace cudacard {

/// A register's value plus a constant. A label is the constant number of its instruction.
struct Term {
  int reg = 0;
  uint64_t constant = 0;
};

/// The registers that every kernel has. A parameter's name is a register too, with its address.
enum Register { Zero, Discard, ThreadX, BlockX, BlockY, BlockZ, ClusterRank, FirstParameter };

struct Instruction {
  std::string text;
  /// The opcode, split at its dots.
  std::vector<std::string> words;
  /// Each has one term, or those between its brackets or braces.
  std::vector<std::vector<Term>> operands;
  Term guard = {Zero, 1};
  bool negated = false;

  bool has(std::string_view word) const;
};

struct Kernel {
  std::vector<size_t> parameterBytes;
  int registers = 0, cluster = 1;
  std::vector<Instruction> instructions;
};

/// Where the symbol `shared` lies; not at 0, so that a kernel which assumes so fails.
constexpr uint64_t sharedBase = 1024;

std::map<std::string, Kernel> parsePtx(const std::string &ptx);

} // namespace cudacard
