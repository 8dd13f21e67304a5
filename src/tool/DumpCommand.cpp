#include "compiler/ScheduleText.h"
#include "tool/Setup.h"
#include "tool/Workbench.h"

#include <cmath>
#include <iomanip>
#include <iostream>

namespace lh {
namespace {

std::string scheduleUpTo(const Part &part, const std::string &stage) {
  auto last = std::ranges::find(part.stages, stage, &Stage::name);
  return ScheduleText::of({part.stages.begin(), last == part.stages.end() ? last : last + 1});
}

std::string unifiedDiff(const std::string &before, const std::string &after,
                        const std::string &what) {
  TemporaryFolder folder;
  writeFile(folder.path / "before", before);
  writeFile(folder.path / "after", after);
  Worker diff(std::vector<std::string>{"diff", "-u", "--label", "before " + what, "--label",
                                       "after " + what, folder.path / "before",
                                       folder.path / "after"});
  Reply reply = diff.ask({}, INFINITY);
  if (!diff.output().empty() && !diff.output().starts_with("--- "))
    throw Error(ExitCode::Missing, "--diff needs the program diff, which " + reply.failure);
  return diff.output();
}

/// Prints each dump, or writes it into the folder of `--all`.
class DumpWriter {
public:
  explicit DumpWriter(const DumpOptions &options) : options(options) {}

  void take(const Dump &dump) {
    if (dump.moment == Dump::Moment::Before) {
      previous = dump.text;
    } else if (dump.moment == Dump::Moment::AfterStep) {
      takeStep(dump);
    } else {
      takeResult(dump);
      ++stages;
      steps = 0;
    }
  }

private:
  /// The text of LLVM IR has nothing in common with the MLIR that it came from, so the diff of a
  /// stage that translates ends at its last step.
  void takeStep(const Dump &dump) {
    latest = dump.text;
    ++steps;
    if (!options.eachPass)
      return;
    std::string what = cat("step ", steps, " of stage ", dump.stage);
    emit(cat(dump.stage, '.', std::setw(2), std::setfill('0'), steps), "mlir",
         cat("// -----// after ", what, ": ", replaceAll(dump.step, "\n", " "), '\n',
             options.diff ? unifiedDiff(previous, dump.text, what) : dump.text));
    previous = dump.text;
  }

  void takeResult(const Dump &dump) {
    bool isShown = options.eachPass && steps > 0 && options.allFolder.empty();
    if (isShown && (dump.extension == "mlir" || options.diff))
      return;
    if (!options.diff) {
      if (options.eachPass && options.allFolder.empty())
        std::cout << "// -----// after stage " << dump.stage << '\n';
      emit(dump.stage, dump.extension, dump.text);
      return;
    }
    std::string changes =
        unifiedDiff(previous, steps > 0 ? latest : dump.text, "stage " + dump.stage);
    if (changes.empty() && options.allFolder.empty())
      std::cerr << "note: stage '" << dump.stage << "' changes nothing\n";
    emit(dump.stage, dump.extension, changes);
  }

  void emit(const std::string &name, const std::string &extension, const std::string &text) const {
    if (options.allFolder.empty()) {
      std::cout << text << std::flush;
      return;
    }
    fs::path path = fs::path(options.allFolder) / cat(std::setw(2), std::setfill('0'), stages, '-',
                                                      name, '.', options.diff ? "diff" : extension);
    writeFile(path, text);
    std::cout << path.string() << '\n';
  }

  const DumpOptions &options;
  std::string previous, latest;
  int stages = 0, steps = 0;
};

void listStages(const Part &part, bool withHelp) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(part.stages.size());
  for (const Stage &stage : part.stages)
    rows.push_back(withHelp ? std::vector{stage.name, stage.help} : std::vector{stage.name});
  std::cout << formatTable(rows);
}

} // namespace

ExitCode dumpCommand(const ConfigOptions &configOptions, const DumpOptions &options) {
  Config config = loadConfig(configOptions);
  Setup setup(config, Json());
  Point point = setup.find(options.point, configOptions.kernel);
  if (!point.parts.obstacle.empty())
    badInput({config.path}, point.parts.obstacle);
  if (point.parts.all.empty())
    badInput({config.path}, "the results have no elements, so there is no kernel");
  CompileJob job{setup.target, setup.arch, point.parts.focused()};
  const Schedule &schedule = *job.part.schedule;
  if (options.list || options.explain) {
    listStages(job.part, options.explain);
    return ExitCode::Ok;
  }
  if (options.stage.empty() && options.allFolder.empty() && !options.scheduleOnly &&
      !options.eachPass)
    badInput({"lh dump"}, "name a stage with --stage, or say --all DIR; the stages are: ",
             join(schedule.stageNames()));
  if (!options.stage.empty())
    requireStage(schedule, options.stage, "--stage");
  if (options.scheduleOnly) {
    std::cout << scheduleUpTo(job.part, options.stage);
    return ExitCode::Ok;
  }

  if (!options.allFolder.empty())
    writeFile(fs::path(options.allFolder) / "schedule.mlir", scheduleUpTo(job.part, ""));
  DumpWriter writer(options);
  dumpApart(job, {options.stage, options.diff, options.diff || options.eachPass}, INFINITY,
            [&](const Dump &dump) { writer.take(dump); });
  if (options.withSchedule && options.allFolder.empty())
    std::cout << '\n' << scheduleUpTo(job.part, options.stage);
  return ExitCode::Ok;
}

} // namespace lh
