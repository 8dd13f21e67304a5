#pragma once

#include "report/Progress.h"
#include "support/WallClock.h"
#include "sweep/Builder.h"
#include "sweep/Journal.h"
#include "sweep/Search.h"

#include <span>
namespace lh {

/// Calls `take` for each point that a run would try, if it has no times to go by.
void forEachChosen(Plan &plan, Shard shard, const std::function<void(const Choice &)> &take);

struct SweepOptions {
  int jobs = 1;
  Shard shard;
  /// Null for none.
  Journal *journal = nullptr;
  /// Whether to pass over what the journal holds.
  bool fresh = false;
  /// Runs this sweep; a point's own flags are added to it.
  std::vector<std::string> command;
  Compile compile;
  /// Checks points of one workload, and times them in turns.
  std::function<std::vector<Record>(std::span<const bundle::Point>)> run;
};

/// Compiles a batch of points on all cores, and then runs them one by one: nothing else of ours
/// is at work while a point is timed.
class Sweep {
public:
  /// Adds to `results` as it goes, so that they hold what is done if it throws.
  Sweep(Plan &plan, SweepOptions options, Results &results);

  void runAll();
  void runOne(const Point &point);
  /// Times each problem's fastest points again, side by side, and names the winners.
  void confirmWinners();

private:
  void enqueue(Point point);
  void flush();
  std::optional<Record> recall(const Point &point);
  void finish(const Point &point, Record record);

  Plan &plan;
  SweepOptions options;
  Results &results;
  Builder builder;
  std::vector<Point> queue;
  std::optional<Progress> progress;
  bool warnedOfJournal = false, explainedMiss = false;
  /// Runs while the search chooses the next point.
  WallClock searching;
  std::map<std::string, double> searchMs;
};

} // namespace lh
