// The commands that work on results files.

#include "config/Node.h"
#include "config/ShippedTargets.h"
#include "report/Compare.h"
#include "report/Export.h"
#include "report/Html.h"
#include "report/Merge.h"
#include "report/Metrics.h"
#include "tool/Commands.h"

#include <iostream>

namespace lh {

static void warn(const std::vector<std::string> &warnings) {
  for (const std::string &warning : warnings)
    std::cerr << "warning: " << warning << '\n';
}

std::vector<std::string> metricNames() {
  std::vector<std::string> names = {"estimate"};
  for (const auto &[name, moreIsBetter] : shippedMetrics())
    names.push_back(name);
  return names;
}

static Metric metricNamed(const std::string &given) {
  std::vector<std::string> names = metricNames();
  const std::string &name = names[scalarNode(given, {"--metric"}).asChoice("metric", names)];
  return {name, shippedMetrics()[name]};
}

ExitCode compareCommand(const std::string &before, const std::string &after, bool best,
                        const std::string &given, const std::string &metric) {
  // A metric has no noise.
  std::string threshold = given.empty() ? cat(metric.empty() ? 5 : 0) : given;
  Node percent =
      scalarNode(threshold.substr(0, threshold.size() - threshold.ends_with('%')), {"--threshold"});
  if (percent.asNumber() < 0)
    percent.fail("expected a percentage of at least 0");
  double share = percent.asNumber() / 100;
  Comparison comparison;
  if (metric.empty()) {
    comparison = compare(readResults(before), readResults(after), best, share);
  } else {
    Metric chosen = metricNamed(metric);
    comparison =
        compareMetric(readResultsOrBundle(before), readResultsOrBundle(after), chosen, best, share);
  }
  warn(comparison.warnings);
  std::cout << comparison.table() << comparison.summary() << " (threshold " << percent.asNumber()
            << "%)\n";
  return comparison.passes() ? ExitCode::Ok : ExitCode::Failed;
}

ExitCode mergeCommand(const std::vector<std::string> &inputs, const std::string &output) {
  auto [results, warnings] = merge({inputs.begin(), inputs.end()});
  warn(warnings);
  writeJsonFile(output, toJson(results));
  std::cerr << results.summary() << "; results in " << output << '\n';
  std::vector<std::string> missing;
  for (uint64_t index : results.missingShards())
    missing.push_back(cat(index, '/', results.shardCount));
  if (!missing.empty())
    std::cerr << "missing shards: " << join(missing) << "; their points count as skipped\n";
  if (results.interrupted)
    std::cerr << "a run among these was stopped early; its other points count as skipped\n";
  return missing.empty() && !results.interrupted ? ExitCode::Ok : ExitCode::Failed;
}

void requireBestPoints(const Results &results, const std::string &file) {
  std::vector<Best> best = bestPoints(results);
  if (best.empty())
    badInput({file}, "no point is ok, so there is no best; give the results of a run");
  for (const Best &each : best)
    for (const Json &kernel : each.record->point.kernels)
      if (kernel.contains("from_stage"))
        badInput({file}, "this run was of an edited dump, which no parameters give again; make the "
                         "edit a stage of a schedule, and run that");
  if (std::ranges::count(best, Best::Basis::Estimate, &Best::basis))
    warn({"nothing was timed, so these points are the best by the estimate, not winners"});
}

ExitCode exportCommand(const ExportOptions &options) {
  if (options.best + options.csv + options.t4 != 1)
    badInput({"lh export"}, "choose one of --best, --csv and --t4");
  Results results = readResults(options.input);
  if (options.best)
    requireBestPoints(results, options.input);
  fs::path folder =
      options.output.empty() ? fs::current_path() : fs::absolute(options.output).parent_path();
  std::string text;
  if (options.best)
    text = exportBest(results, folder);
  else if (options.csv)
    text = exportCsv(results);
  else
    text = exportT4(results).dump(2) + '\n';
  if (options.output.empty())
    std::cout << text;
  else
    writeFile(options.output, text);
  return ExitCode::Ok;
}

ExitCode reportCommand(const std::vector<std::string> &inputs, const std::string &output) {
  std::vector<std::pair<std::string, Results>> runs;
  runs.reserve(inputs.size());
  for (const std::string &input : inputs)
    runs.emplace_back(input, readResults(input));
  writeFile(output, htmlReport(runs));
  return ExitCode::Ok;
}

} // namespace lh
