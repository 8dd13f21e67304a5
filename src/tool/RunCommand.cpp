#include "runtime/Backend.h"
#include "support/Parallel.h"
#include "sweep/Slurm.h"
#include "tool/LoadedSizes.h"
#include "tool/Setup.h"
#include "tool/Workbench.h"
#include "worker/Interrupt.h"

namespace lh {

/// All that the points of a run share and that could change a result.
static Json journalContext(const Setup &setup, const Results &results) {
  Json programs;
  std::error_code ignored;
  // SHA-256 of these would take a third of a short run.
  std::hash<std::string> hashOf;
  for (const fs::path &ours :
       {programPath(), execProgramPath(), backendOf(setup.target.name()).simulator()})
    programs[ours.filename()] = fs::exists(ours, ignored) ? cat(hashOf(readFile(ours))) : "";
  // These are too large to hash at every start.
  for (const fs::path &library : mlirLibraries())
    programs.emplace(library.filename(),
                     cat(fs::file_size(library, ignored), " bytes at ",
                         fs::last_write_time(library, ignored).time_since_epoch().count()));
  Json device = results.device;
  device.erase("selector");
  return {{"device", device},
          {"tool", results.tool},
          {"programs", programs},
          {"measure", toJson(setup.config.measure)},
          {"baselines", setup.config.baselines},
          {"arch", setup.arch}};
}

static std::vector<std::string> commandOf(const Config &config, const ConfigOptions &configOptions,
                                          const RunOptions &options) {
  std::vector<std::string> command = flagsOf(config, configOptions);
  command.insert(command.begin(), {programPath(), "run"});
  std::ranges::copy(flagsOfExtensions(), back_inserter(command));
  if (!options.fromStage.empty())
    command.insert(command.end(),
                   {"--from-stage", options.fromStage[0], fs::absolute(options.fromStage[1])});
  if (configOptions.kernel)
    command.push_back(cat("--kernel=", *configOptions.kernel));
  if (!options.tensors.load.empty())
    command.insert(command.end(), {"--load-tensors", fs::absolute(options.tensors.load)});
  for (const std::string &assignment : options.baselineCommands)
    command.push_back("--baseline=" + assignment);
  return command;
}

static ExitCode submitToSlurm(const Config &config, const ConfigOptions &configOptions,
                              const RunOptions &options, const fs::path &output) {
  Setup(config, Json()).plan.requireLegalPoint();
  requireWritable(output);
  SlurmRun run{commandOf(config, configOptions, options), options.slurmShards,
               options.sbatchOptions, output};
  if (options.fresh)
    run.command.emplace_back("--fresh");
  if (options.jobs > 0)
    run.command.push_back(cat("--jobs=", options.jobs));
  if (!options.cacheDir.empty())
    run.command.push_back("--cache-dir=" + fs::absolute(options.cacheDir).string());
  submit(run);
  return ExitCode::Ok;
}

ExitCode runCommand(const ConfigOptions &given, const RunOptions &options) {
  ConfigOptions configOptions =
      options.tensors.load.empty() ? given : withSizesOfTensors(given, options.tensors.load);
  Config config = loadConfig(configOptions);
  Shard shard = parseShard(options.shard);
  fs::path output =
      options.output.empty() ? defaultResultsPath(config.path.stem()) : fs::path(options.output);
  if (options.slurmShards > 0)
    return submitToSlurm(config, configOptions, options, output);
  if (!options.sbatchOptions.empty())
    badInput({options.sbatchOptions.front()}, "options for sbatch need --slurm N");

  DeviceProcess device(targetOf(config.firstSchedule()).name(), config.device.text,
                       config.device.place, config.measure, options.tensors);
  device.useBaselines(config.baselines, options.baselineCommands);
  Setup setup(config, device.info());
  setup.plan.requireLegalPoint();
  if (!options.tensors.save.empty() && options.point.empty() && setup.plan.counts().legal() > 1)
    badInput({"--save-tensors"}, "the config has ", setup.plan.counts().legal(),
             " points; choose one with --point ID or --set");

  Results results =
      options.finalists.empty() ? setup.emptyResults() : readResults(options.finalists);
  if (options.finalists.empty())
    results.device = device.info();
  else
    allowUpdate(options.finalists);
  if (!options.shard.empty()) {
    results.shards = {shard.index};
    results.shardCount = shard.count;
  }
  // The journal's key knows nothing of the user's files, nor of the libraries that a tool loads.
  std::optional<Journal> journal;
  if (options.tensors.load.empty() && options.tensors.save.empty() && options.fromStage.empty() &&
      options.finalists.empty() && options.baselineCommands.empty() &&
      !results.tool.contains("tools"))
    journal.emplace(options.cacheDir.empty() ? cacheFolder() / "journal"
                                             : fs::path(options.cacheDir),
                    journalContext(setup, results));

  Sweep sweep(setup.plan,
              {options.jobs > 0 ? options.jobs : usableCores(), shard,
               journal ? &*journal : nullptr, options.fresh,
               commandOf(config, configOptions, options), setup.compiler(options.fromStage),
               [&](std::span<const bundle::Point> points) { return device.run(points); }},
              results);
  // An edited dump is of one point: the one that `lh dump` takes.
  std::optional<Point> only;
  if (!options.point.empty() || !options.fromStage.empty())
    only = setup.find(options.point, configOptions.kernel, options.fromStage);
  deferInterrupts();
  return runAndConclude(results, output, [&] {
    if (only)
      sweep.runOne(*only);
    else if (options.finalists.empty())
      sweep.runAll();
    if (shard.count == 1)
      sweep.confirmWinners();
  });
}

} // namespace lh
