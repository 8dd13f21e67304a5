#include "report/Progress.h"

#include "support/RelativePaths.h"

#include <iomanip>
#include <iostream>
#include <sys/ioctl.h>
#include <unistd.h>

namespace lh {

Progress::Progress(uint64_t total)
    : total(total), onTerminal(isatty(STDERR_FILENO) && environment("TERM") != "dumb") {
  drawBar();
}

static std::string formatDuration(double seconds) {
  if (seconds < 100)
    return cat(std::ceil(seconds), " s");
  if (seconds < 6000)
    return cat(std::round(seconds / 60), " min");
  return significant(seconds / 3600, 2) + " h";
}

std::string Progress::state() const {
  std::string text = cat(done, '/', total, " points");
  if (bestGflops > 0)
    text += cat(", best ", significant(bestGflops, 3), " GFLOPS");
  // Points from the journal take no time, and say nothing of the pace.
  if (std::chrono::duration<double> spent = Clock::now() - start; done > replayed && done < total)
    text += cat(", about ",
                formatDuration(spent.count() / double(done - replayed) * double(total - done)),
                " left");
  return text;
}

void Progress::drawBar() {
  if (!onTerminal || total < 2 || done >= total)
    return;
  constexpr size_t width = 24;
  auto filled = static_cast<size_t>(1.0 * width * done / total);
  std::string bar =
      cat('[', std::string(filled, '#'), std::string(width - filled, '.'), "] ", state());
  // A bar that wraps cannot be erased.
  if (winsize size; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    bar.resize(std::min<size_t>(bar.size(), size.ws_col - 1));
  std::cerr << bar;
  barShown = true;
}

void Progress::clearBar() {
  if (std::exchange(barShown, false))
    std::cerr << "\r\x1b[K";
}

void Progress::note(const std::string &text) {
  clearBar();
  std::cerr << text << '\n';
  drawBar();
}

void Progress::finished(const Record &record) {
  ++done;
  replayed += record.cached;
  if (std::string label = problemLabel(record.point); std::exchange(problem, label) != label)
    bestGflops = 0;
  if (record.isMeasured())
    bestGflops = std::max(bestGflops, gflopsAt(record.point.workload, *record.timeMs));

  clearBar();
  for (const Json &kernel : record.point.kernels)
    if (kernel.contains("note") && notes.insert(plainText(kernel["note"])).second)
      std::cerr << "note: " << plainText(kernel["note"]) << '\n';
  for (const Json &remark : member(record.kernel, "remarks"))
    if (notes.insert(plainText(remark)).second &&
        record.cached) // else the compiler has just said it
      std::cerr << plainText(remark) << '\n';
  std::cout << pointLine(record) << '\n' << std::flush;
  if (!record.reason.empty())
    std::cerr << "  " << (record.rule.empty() ? "" : cat("rule '", record.rule, "': "))
              << record.reason << '\n';
  if (const Json &built = member(record.kernel, "driver"); member(built, "spill_bytes") > 0)
    std::cerr << "  warning: as the driver builds it, the kernel spills " << built["spill_bytes"]
              << " bytes of registers; try a smaller sg_tile, or 256 registers\n";
  if (!record.suspect.empty())
    std::cerr << "  " << record.suspect << '\n';
  if (!record.reproduce.empty())
    std::cerr << "  to reproduce: " << record.reproduce << '\n';
  if (!onTerminal && done < total && Clock::now() - lastLine > std::chrono::seconds(10)) {
    std::cerr << "progress: " << state() << '\n';
    lastLine = Clock::now();
  }
  drawBar();
}

/// Each problem's best point beside its baselines; empty if there are none.
static std::string comparisonTable(const Results &results) {
  std::vector<std::vector<std::string>> rows = {
      {"problem", "run by", "check", "max diff", "ms", "TFLOP/s", "speed-up of lh"}};
  for (const Best &best : bestPoints(results)) {
    const Record &record = *best.record;
    auto add = [&](const std::string &problem, const std::string &name, const Json &check,
                   double ms, const Json &speedup) {
      rows.push_back({problem, name, member(check, "passed") == true ? "ok" : "wrong",
                      plainText(member(check, "max_abs_diff")), significant(ms, 4),
                      significant(gflopsAt(record.point.workload, ms) / 1e3, 3),
                      speedup.is_number() ? significant(speedup, 3) : ""});
    };
    if (record.timeMs && !record.baselines.empty())
      add(problemLabel(record.point), "lh", record.check, *record.timeMs, {});
    for (const Json &baseline : record.baselines)
      if (std::string name = plainText(member(baseline, "name"));
          member(baseline, "time_ms").is_number())
        add("", name, member(baseline, "check"), baseline["time_ms"], member(baseline, "speedup"));
      else
        rows.push_back({"", name, "-", "-", "-", "-", plainText(member(baseline, "reason"))});
  }
  return rows.size() > 1 ? '\n' + formatTable(rows) : "";
}

static ExitCode conclude(const Results &results, const fs::path &path) {
  if (std::vector<Best> best = bestPoints(results); best.size() < results.points.size())
    for (const Best &each : best)
      if (each.basis == Best::Basis::Confirmed)
        std::cout << "winner: " << pointLabel(each.record->point)
                  << " time(ms): " << significant(*each.timeMs, 3) << " GFLOPS: "
                  << significant(gflopsAt(each.record->point.workload, *each.timeMs), 3) << '\n';
  std::cout << comparisonTable(results) << std::flush;
  Json json = toJson(results);
  try {
    writeJsonFile(path, json);
  } catch (const Error &error) {
    std::cout << compactJson(withRelativePaths(json, {})) << '\n' << std::flush;
    throw Error(error.code,
                cat(error.what(), "; the results are on the last line of standard output instead"));
  }
  std::cerr << (results.interrupted ? "stopped early; " : "") << results.summary()
            << "; results in " << path.string() << '\n';
  return results.exitCode();
}

ExitCode runAndConclude(Results &results, const fs::path &path, const std::function<void()> &fill) {
  requireWritable(path);
  try {
    fill();
  } catch (const Error &error) {
    results.interrupted = true;
    if (error.code == ExitCode::Interrupted)
      return conclude(results, path);
    if (!results.points.empty())
      conclude(results, path);
    throw;
  }
  return conclude(results, path);
}

fs::path defaultResultsPath(const std::string &name) {
  std::time_t now = std::time(nullptr);
  // With the process, since two runs may start in one second.
  return fs::path("results") / cat(name, '-', std::put_time(std::localtime(&now), "%Y%m%d-%H%M%S"),
                                   '-', getpid(), ".json");
}

} // namespace lh
