// The commands that make and read payloads: gen and inspect.

#include "payload/MatmulText.h"
#include "payload/Source.h"
#include "config/Overrides.h"
#include "config/WorkloadKeys.h"
#include "sweep/TestConfigs.h"
#include "tool/Commands.h"

#include <iostream>

namespace lh {

static ExitCode writeTests(const GenOptions &options) {
  std::vector<std::string> schedules =
      options.schedules.empty() ? testedSchedules() : options.schedules;
  for (const std::string &schedule : schedules) {
    scalarNode(schedule, {"--schedule"}).asChoice("schedule", testedSchedules());
    fs::path path = fs::path(options.output.empty() ? "generated-tests" : options.output) /
                    (lowercase(schedule) + ".yaml");
    writeFile(path, testConfig(lowercase(schedule), options.count, options.seed));
    std::cout << path.string() << '\n';
  }
  return ExitCode::Ok;
}

static Workload workloadOf(const GenOptions &options) {
  Node keys;
  for (const auto &[key, value] : options.keys) {
    bool isList = key == "dtypes" || key == "post_ops" || key == "dynamic" || key == "layers";
    if (!value.empty())
      Override(isList && value.find_first_of("[{") != 0 ? cat(key, "=[", value, ']')
                                                        : cat(key, '=', value),
               "--" + replaceAll(key, "_", "-"))
          .setIn(keys);
  }
  if (!options.sizes.empty())
    Override(cat("sizes=[", join(options.sizes), ']'), "--sizes").setIn(keys);
  for (const std::string &assignment : options.sets)
    Override(assignment.substr(assignment.starts_with("workload.") ? assignment.find('.') + 1 : 0))
        .setIn(keys);

  Patch patch = loadWorkloadFile(scalarNode(options.workload, {"WORKLOAD"}));
  overlay(patch, parseWorkloadKeys(keys));
  Env env(slot::FirstParam);
  env.borrow(patch);
  requireConsistent(env, {"lh gen"});
  return workloadOf(env);
}

ExitCode genCommand(const GenOptions &options) {
  if (options.tests)
    return writeTests(options);
  Workload workload = workloadOf(options);
  if (!workload.source.is_null())
    badInput({options.workload}, "this workload is MLIR already; 'lh inspect' describes it");
  std::string text = generatedText(workload, options.generic);
  if (options.output.empty())
    std::cout << text;
  else
    writeFile(options.output, text);
  return ExitCode::Ok;
}

ExitCode inspectCommand(const std::string &file, bool json) {
  Json facts = source::inspect(file);
  std::vector<std::vector<std::string>> rows;
  for (const auto &[key, value] : facts.items())
    if (key != "obstacle")
      rows.push_back({key, value.empty() ? "none" : replaceAll(plainText(value), "null", "?")});
  std::cout << (json ? facts.dump(2) + '\n' : formatTable(rows));
  if (!facts["obstacle"].is_null())
    std::cerr << "warning: this file would not run: " << plainText(facts["obstacle"]) << '\n';
  return ExitCode::Ok;
}

} // namespace lh
