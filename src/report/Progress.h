#pragma once

#include "report/Results.h"

#include <chrono>
#include <functional>
#include <set>

namespace lh {

/// Prints each point's line on standard output, and on standard error how far the run is: as a
/// bar on a terminal, and as a line now and then elsewhere.
class Progress {
public:
  explicit Progress(uint64_t total);
  Progress(const Progress &) = delete;
  ~Progress() { clearBar(); }

  void finished(const Record &record);
  void note(const std::string &text);

private:
  using Clock = std::chrono::steady_clock;

  std::string state() const;
  void drawBar();
  void clearBar();

  uint64_t total, done = 0, replayed = 0;
  bool onTerminal, barShown = false;
  Clock::time_point start = Clock::now(), lastLine = start;
  /// Of the problem that is being swept.
  std::string problem;
  double bestGflops = 0;
  /// Each is said once.
  std::set<std::string> notes;
};

/// Lets `fill` add to `results`, then prints the winners and the counts, and writes the results to
/// `path`. What is done is written even if `fill` throws; if the file cannot be, it is printed.
ExitCode runAndConclude(Results &results, const fs::path &path, const std::function<void()> &fill);

/// results/NAME-TIME.json, which does not exist yet.
fs::path defaultResultsPath(const std::string &name);

} // namespace lh
