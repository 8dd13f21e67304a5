// The commands that need no device: plan and pack.

#include "report/WinningConfigs.h"
#include "support/FilesRead.h"
#include "support/Parallel.h"
#include "support/RelativePaths.h"
#include "sweep/Ranking.h"
#include "tool/Setup.h"

#include <iostream>

namespace lh {

ExitCode planCommand(const ConfigOptions &configOptions, uint64_t top, bool json) {
  constexpr uint64_t effort = 500'000;
  Config config = loadConfig(configOptions);
  Setup setup(config, Json());
  Results results = setup.emptyResults();
  Ranking ranking = rank(setup.plan.allSpaces(), {}, top, effort);
  for (const Ranked &each : ranking.best)
    results.points.push_back({each.space->resolve(each.point).description});

  const GridCounts &grid = results.grid;
  if (json) {
    std::cout << withRelativePaths(toJson(results), {})
                     .dump(2, ' ', false, Json::error_handler_t::replace)
              << '\n';
  } else {
    std::vector<std::vector<std::string>> rows = {{"total", cat(grid.total)},
                                                  {"filtered by 'where'", cat(grid.filtered)}};
    for (const auto &[rule, count] : grid.illegalByRule)
      rows.push_back({cat("illegal by '", rule, "'"), cat(count)});
    rows.push_back({"legal", cat(grid.legal())});
    std::cout << formatTable(rows);
    if (!results.points.empty())
      std::cout << "\nbest estimates for " << plainText(setup.arch["name"])
                << " (not measurements):\n";
    for (const Record &record : results.points)
      std::cout << record.point.id << ' ' << pointLine(record) << '\n';
  }
  if (top > 0 && ranking.estimated < grid.legal())
    std::cerr << "note: the counts are exact; the best estimates are from a search over "
              << ranking.estimated << " of the " << grid.legal() << " legal points\n";
  setup.plan.requireLegalPoint();
  return ExitCode::Ok;
}

/// Adds a config's points to the bundle, and returns how many it has tried.
static size_t packInto(bundle::Bundle &bundle, const ConfigOptions &configOptions,
                       const RunOptions &options) {
  Config config = loadConfig(configOptions);
  Setup setup(config, Json());
  setup.plan.requireLegalPoint();
  requireWritable(fs::path(options.output) / "manifest.json");

  std::vector<Point> points;
  if (!options.point.empty() || !options.fromStage.empty())
    points.push_back(setup.find(options.point, configOptions.kernel, options.fromStage));
  else
    forEachChosen(setup.plan, parseShard(options.shard), [&](const Choice &choice) {
      points.push_back(choice.space->resolve(choice.point));
    });

  bundle = {setup.target.name(),
            plainText(setup.arch["name"]),
            config.measure,
            config.baselines,
            setup.tool(),
            config.json,
            std::move(bundle.points)};
  Progress failures(0);
  Builder builder(setup.compiler(options.fromStage),
                  options.jobs > 0 ? options.jobs : usableCores(), config.measure.timeoutSeconds);
  for (size_t i = 0; Builder::Outcome &outcome : builder.build(points)) {
    if (auto *program = std::get_if<bundle::Program>(&outcome))
      bundle.points.push_back({points[i].description, std::move(*program)});
    else
      failures.finished(std::get<Record>(outcome));
    ++i;
  }
  return points.size();
}

static size_t packWinners(bundle::Bundle &bundle, ConfigOptions configOptions,
                          const RunOptions &options) {
  Results results = readResults(options.best);
  requireBestPoints(results, options.best);
  TemporaryFolder folder;
  size_t tried = 0;
  for (const Json &config : winningConfigs(results, folder.path)) {
    configOptions.config = folder.path / cat("winners-", tried, ".yaml");
    writeFile(configOptions.config, compactJson(config));
    tried += packInto(bundle, configOptions, options);
  }
  bundle.config = results.config;
  for (const auto &[point, program] : bundle.points)
    if (point.variant != cat("m-to-", point.workload.matmul->m))
      std::cerr << "warning: the winner for " << point.workload.label()
                << " is not legal with a dynamic m, so variant '" << point.variant
                << "' takes its place\n";
  return tried;
}

static void writeDepfile(const RunOptions &options) {
  auto spell = [](const fs::path &path) {
    std::string word = replaceAll(replaceAll(path, " ", "\\ "), "#", "\\#");
    return replaceAll(word, "$", "$$");
  };
  std::string rule = spell(fs::path(options.output) / "manifest.json") + ':';
  for (const fs::path &file : filesRead())
    if (fs::exists(file))
      rule += ' ' + spell(file);
  writeFile(options.depfile, rule + '\n');
}

ExitCode packCommand(const ConfigOptions &configOptions, const RunOptions &options) {
  bundle::Bundle bundle;
  size_t tried = options.best.empty() ? packInto(bundle, configOptions, options)
                                      : packWinners(bundle, configOptions, options);
  if (!bundle.points.empty())
    bundle::write(bundle, options.output);
  if (!options.depfile.empty())
    writeDepfile(options);
  std::cerr << "packed " << bundle.points.size() << " of " << tried << " point(s) into "
            << options.output << '\n';
  return bundle.points.size() == tried ? ExitCode::Ok : ExitCode::Failed;
}

} // namespace lh
