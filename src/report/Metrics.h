// Figures of a kernel that its compiler or its cost model gives, so that no card is needed.
#pragma once

#include "report/Compare.h"

namespace lh {

struct Metric {
  std::string name;
  bool moreIsBetter;
};

/// Nothing if the record lacks it.
std::optional<double> metricOf(const Record &record, const std::string &name);

/// As `compare`, by a metric in place of the time.
Comparison compareMetric(const Results &before, const Results &after, const Metric &metric,
                         bool best, double threshold);

/// A results file; or a bundle or its manifest alone, whose points count as ok.
Results readResultsOrBundle(const fs::path &given);

} // namespace lh
