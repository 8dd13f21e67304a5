#pragma once

#include "report/Results.h"

namespace lh {

struct Comparison {
  struct Row {
    std::string label;
    std::optional<double> before, after;
    std::string verdict;
    bool fails = false;
  };
  std::vector<Row> rows;
  /// What differs between the two runs, other than the kernels.
  std::vector<std::string> warnings;
  size_t matched = 0;
  /// What the rows hold; empty for times in milliseconds.
  std::string metric;

  bool passes() const;
  std::string table() const;
  std::string summary() const;
};

/// Point by point, or with `best` each problem's winner. `threshold` is a share: 0.05 for 5%.
Comparison compare(const Results &before, const Results &after, bool best, double threshold);

void warnOfDifferences(const char *what, const Json &before, const Json &after,
                       std::vector<std::string> &warnings);

} // namespace lh
