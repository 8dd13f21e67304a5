#pragma once

#include "sweep/Space.h"

#include <variant>

namespace lh {

/// Runs in a worker. Returns the program, or why the point does not compile.
using Compile = std::function<std::variant<bundle::Program, std::string>(const Point &)>;

/// A hash of all that goes into a point's program.
std::string programKeyOf(const Point &point);

/// Compiles each point in a process of its own, and a dynamic kernel once for all its sizes.
class Builder {
public:
  Builder(Compile compile, int jobs, double timeoutSeconds)
      : compile(std::move(compile)), jobs(jobs), timeoutSeconds(timeoutSeconds) {}

  /// A point that fails gives its record in place of a program.
  using Outcome = std::variant<bundle::Program, Record>;
  std::vector<Outcome> build(std::span<const Point> points);

private:
  Compile compile;
  int jobs;
  double timeoutSeconds;
  std::map<std::string, Outcome> dynamicKernels;
};

} // namespace lh
