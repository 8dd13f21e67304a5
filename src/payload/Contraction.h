#pragma once

#include "payload/SourceFile.h"
#include "workload/Workload.h"

namespace lh::source {

/// A tensor as a contraction reads or writes it.
struct Operand {
  Value tensor;
  /// The loop along each of its dimensions.
  SmallVector<unsigned> loops;
};

/// A contraction as a plain product: each group of its loops collapses to one size, with no copy.
class Contraction {
public:
  /// Refuses one whose groups do not.
  explicit Contraction(linalg::LinalgOp op);

  /// Each is a number, or a formula in the workload's sizes.
  std::vector<std::string> shapeOf(const Operand &operand) const;
  /// The trips of each loop of a size.
  SmallVector<int64_t> rangesOf(const std::string &size) const;
  /// The result's dimensions that make up these sizes.
  Operand resultAlong(const std::vector<std::string> &sizes) const;
  /// The static part of a size.
  int64_t unitOf(const std::string &size) const;

  linalg::LinalgOp op;
  /// The inputs are from before any transposition or widening.
  Operand a, b, result;
  /// Without an epilogue; a dynamic size is its unit.
  Workload workload;

private:
  bool isTransposed(const Operand &operand, const char *rows, const char *columns) const;

  SmallVector<int64_t> ranges;
  /// By size: its loops, outermost first, without those of a single trip.
  std::map<std::string, SmallVector<unsigned>> groups;
};

} // namespace lh::source
