#include "compiler/OutsideTools.h"
#include "compiler/Reproducer.h"
#include "tool/Bisection.h"
#include "tool/LoadedSizes.h"
#include "tool/Workbench.h"

#include <iostream>

namespace lh {

/// The named point, or else the first of the sweep that fails. Prints each point's line.
static std::optional<std::pair<Point, Record>> findFailure(Setup &setup, Trials &trials,
                                                           const std::string &id) {
  std::optional<std::pair<Point, Record>> found;
  auto check = [&](const Point &point) {
    Record record = trials.run(point);
    std::cout << pointLabel(point.description) << ": " << nameOf(record.status) << '\n'
              << (record.reason.empty() ? "" : cat("  ", record.reason, '\n')) << std::flush;
    if (isFailure(record.status))
      found.emplace(point, record);
  };
  if (!id.empty())
    check(setup.find(id, std::nullopt));
  else
    forEachChosen(setup.plan, {}, [&](const Choice &choice) {
      if (!found)
        check(choice.space->resolve(choice.point));
    });
  return found;
}

/// A reproducer cannot start a tool.
static std::string howToRunAgain(const Stage &stage, const std::string &reproducer,
                                 const fs::path &folder) {
  auto tool = std::ranges::find(stage.steps, Step::Kind::Tool, &Step::kind);
  if (tool == stage.steps.end()) {
    std::string firstLine = reproducer.substr(0, reproducer.find('\n'));
    return "to run it again: " + replaceAll(firstLine.substr(firstLine.find(": ") + 2), "%s",
                                            shellQuote((folder / "reproducer.mlir").string()));
  }
  if (stage.steps.size() > 1)
    return cat("'lh dump --stage ", stage.name,
               " --each-pass --diff', with the same config and flags, shows what each step does");
  std::string command = shellQuote(namedTools().at(tool->text).string());
  for (const std::string &argument : tool->arguments)
    command += ' ' + shellQuote(argument);
  return cat("to run it again: ", command, " < ", shellQuote((folder / "before.mlir").string()));
}

static void writeReproducer(const Bisection::Fault &fault, const fs::path &folder) {
  if (fault.before.empty())
    return;
  std::string reproducer = reproducerOf(fault.before, fault.stage);
  writeFile(folder / "reproducer.mlir", reproducer);
  writeFile(folder / "before.mlir", fault.before);
  if (fault.after.empty())
    fs::remove(folder / "after.mlir"); // of an earlier bisection
  else
    writeFile(folder / "after.mlir", fault.after);
  std::cout << "the IR that it takes is in " << (folder / "before.mlir").string() << "; "
            << howToRunAgain(fault.stage, reproducer, folder) << '\n';
}

ExitCode bisectCommand(const ConfigOptions &given, const BisectOptions &options) {
  Config config = loadConfig(
      options.tensors.load.empty() ? given : withSizesOfTensors(given, options.tensors.load));
  const Target &target = targetOf(config.firstSchedule());
  std::optional<Schedule> good;
  if (!options.good.empty() &&
      &targetOf(good.emplace(scalarNode(options.good, {"--good"}))) != &target)
    badInput({"--good"}, "this schedule is for target '", good->target.text,
             "', and the point for '", target.name(), "'");
  DeviceProcess device(target.name(), config.device.text, config.device.place,
                       Trials::checkOnly(config.measure), options.tensors);
  Setup setup(config, device.info());
  setup.plan.requireLegalPoint();

  Trials trials(setup, device, options.tensors);
  std::optional<std::pair<Point, Record>> failure = findFailure(setup, trials, options.point);
  if (!failure) {
    std::cout << "no point fails, so there is nothing to bisect\n";
    return ExitCode::Ok;
  }
  Bisection bisection(trials, target, failure->first, good ? &*good : nullptr);
  std::optional<Bisection::Fault> fault = bisection.find(failure->second);
  if (!fault) {
    std::cout << "no trial tells these stages apart: " << join(bisection.suspects)
              << "; name a schedule that passes with --good, or try smaller sizes\n";
    return ExitCode::Failed;
  }
  if (!bisection.suspects.empty())
    std::cout << "these earlier stages could not be tried by themselves: "
              << join(bisection.suspects) << '\n';
  if (failure->first.parts.running.size() > 1)
    std::cout << "the fault is in kernel " << fault->kernel << '\n';
  writeReproducer(*fault, options.output);
  std::cout << "first stage at fault: " << fault->stage.name << '\n';
  return ExitCode::Ok;
}

} // namespace lh
