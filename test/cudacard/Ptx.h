#pragma once

// Reads PTX as LLVM prints it.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace cudacard {

/// A register's value plus a constant. A label is the constant number of its instruction.
struct Term {
  int reg = 0;
  uint64_t constant = 0;
};

/// The registers that every kernel has. A parameter's name is a register too, with its address.
/// Those that end in X are followed by their Y and Z.
enum Register {
  Zero,
  Discard,
  Carry,
  Lane,
  WarpInBlock,
  ClusterRank,
  DynamicShared,
  ThreadX,
  BlockX = ThreadX + 3,
  BlockSizeX = BlockX + 3,
  GridSizeX = BlockSizeX + 3,
  FirstParameter = GridSizeX + 3
};

struct Instruction {
  std::string text;
  /// The opcode, split at its dots.
  std::vector<std::string> words;
  /// Each has one term, or those between its brackets or braces.
  std::vector<std::vector<Term>> operands;
  Term guard = {Zero, 1};
  bool negated = false;

  bool has(std::string_view word) const;
  /// Whether all words between the first and the types are among `known`, which has spaces between.
  bool hasOnly(const std::string &known, size_t types = 1) const;
};

/// A module's variables in global or constant memory, by name.
using Tables = std::map<std::string, std::vector<std::byte>>;

struct Kernel {
  std::vector<size_t> parameterBytes;
  int registers = 0, cluster = 1, mostThreads = 1024;
  /// Of its own variables. Dynamic shared memory follows them.
  uint64_t sharedBytes = 0, localBytes = 0;
  std::shared_ptr<Tables> tables;
  std::vector<Instruction> instructions;
};

/// Where shared memory and a thread's local memory start; not at 0, so that a kernel which assumes
/// so fails. Global memory lies above both, so a generic address tells its space.
constexpr uint64_t sharedBase = 1024, localBase = 1 << 30, localEnd = localBase + (1 << 20);

std::map<std::string, Kernel> parsePtx(const std::string &ptx);

} // namespace cudacard
