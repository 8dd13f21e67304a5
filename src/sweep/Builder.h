#pragma once

#include "report/Record.h"
#include "sweep/Space.h"

#include <variant>

namespace lh {

/// How to compile. Each function runs in a worker, and throws `CompileError` if the point fails.
struct Compile {
  /// `edited` says that the user's edit of a dump takes the place of some of its stages.
  std::function<bundle::Program(const Part &, bool edited)> part;
  std::function<bundle::Program(const Cut &)> reference;
  /// Whether the point's focus has such an edit.
  bool hasEdit = false;
};

/// A hash of all that goes into a point's program.
std::string programKeyOf(const Point &point);

/// Compiles each kernel in a process of its own, and once for all the points that have it.
class Builder {
public:
  Builder(Compile compile, int jobs, double timeoutSeconds)
      : compile(std::move(compile)), jobs(jobs), timeoutSeconds(timeoutSeconds) {}

  /// A point that fails gives its record in place of a program.
  using Outcome = std::variant<bundle::Program, Record>;
  std::vector<Outcome> build(std::span<const Point> points);
  /// How long the last `build` took over the point; 0 if it shares an earlier point's program.
  double compileMsOf(const Point &point) { return compileMs[point.description.id]; }

private:
  struct Task {
    std::string key;
    std::function<bundle::Program()> run;
  };
  /// The reference first, if there is one, since it may take longest.
  std::vector<Task> tasksOf(const Parts &parts) const;
  Outcome link(const Point &point, const std::vector<Task> &tasks) const;

  Compile compile;
  int jobs;
  double timeoutSeconds;
  /// Those of the latest points, by their task's key.
  std::map<std::string, Outcome> compiled;
  std::map<std::string, double> compileMs;
};

} // namespace lh
