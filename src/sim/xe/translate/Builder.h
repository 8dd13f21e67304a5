#pragma once

#include "sim/xe/Subgroup.h"

#include <unordered_map>
#include <unordered_set>

namespace lh::sim::xe {

/// Computes one lane's result from up to three scalars.
using ScalarFunction = std::function<uint64_t(uint64_t, uint64_t, uint64_t)>;

/// Lays out a program's frame and appends its steps. What depends only on constants is computed at
/// once.
class Builder {
public:
  explicit Builder(Program &program) : program(program) {}

  Row newRow(Scalar type);
  Rows newRows(const Type &type);
  Row constant(Scalar type, uint64_t bits);
  std::optional<uint64_t> constantIn(Row row) const;
  /// Returns its address.
  uint64_t addPrivate(std::string name, const Type &type);
  /// Where a value lies in a private variable, if the pointer is constant and the layouts agree.
  std::optional<Rows> privateRows(Row pointer, const std::vector<Leaf> &leaves) const;

  /// `routine` computes `narrowLanes` lanes, and never traps.
  Row lanewise(Step::Routine routine, Scalar result, const Rows &in);
  /// Slower, for what has no routine.
  Row scalarwise(ScalarFunction function, Scalar result, const Rows &in);
  void emit(Action action);
  /// An action after which the subgroup's turn may end.
  void emit(Step::Routine routine, Action action);
  /// In the running lanes, and all at once: a row may be both read and written.
  void copy(const Rows &to, const Rows &from);

  using Label = size_t;
  Label newLabel();
  void place(Label label);
  void placeAt(Label label, Label other) { labels[label] = labels[other]; }
  bool isPlaced(Label label) const { return labels[label] != unplaced; }
  void jump(Label target);
  void branch(Row condition, Label taken, Label otherwise);

  void setSite(const std::string &source);
  /// Notes that one pointer may point into the same buffer as another.
  void derive(Row pointer, Row origin);
  /// Every write to memory must be noted, for the check of races.
  void noteWrite(Row pointer, spv::StorageClass storage, uint64_t bytes, uint64_t alignment);
  void finish();

  Program &program;

private:
  static constexpr size_t unplaced = SIZE_MAX;

  uint32_t reserve(uint64_t bytes);
  std::byte *frame() const { return program.frame.data()->bytes; }
  bool areConstant(const Rows &rows) const;
  void traceWrites();

  uint64_t frameBytes = 0;
  uint32_t site = 0;
  std::map<std::pair<Scalar, uint64_t>, Row> constants;
  std::unordered_set<uint32_t> constantRows;
  std::vector<size_t> labels, branches;
  std::unordered_map<std::string, uint32_t> sites;
  std::unordered_multimap<uint32_t, uint32_t> origins;
  std::vector<uint32_t> writtenPointers;
};

} // namespace lh::sim::xe
