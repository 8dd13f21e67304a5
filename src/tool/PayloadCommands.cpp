// The commands that make and read payloads: gen and inspect.

#include "config/Overrides.h"
#include "config/Shipped.h"
#include "config/ShippedTargets.h"
#include "config/WorkloadKeys.h"
#include "config/WorkloadSlots.h"
#include "payload/MatmulText.h"
#include "payload/Payload.h"
#include "sweep/TestConfigs.h"
#include "tool/Commands.h"

#include <iostream>

namespace lh {

static ExitCode writeTests(const GenOptions &options) {
  std::vector<std::string> schedules =
      options.schedules.empty() ? mainSchedules() : options.schedules;
  for (const std::string &schedule : schedules) {
    scalarNode(schedule, {"--schedule"}).asChoice("schedule", mainSchedules());
    fs::path path = fs::path(options.output.empty() ? "generated-tests" : options.output) /
                    (lowercase(schedule) + ".yaml");
    writeFile(path, testConfig(lowercase(schedule), options.count, options.seed));
    std::cout << path.string() << '\n';
  }
  return ExitCode::Ok;
}

static void setKeys(const std::vector<std::string> &assignments, Node &keys) {
  for (const std::string &assignment : assignments)
    Override(assignment.substr(assignment.starts_with("workload.") ? assignment.find('.') + 1 : 0))
        .setIn(keys);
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
  setKeys(options.sets, keys);

  Node use = scalarNode(options.workload, {"WORKLOAD"});
  WorkloadChoice choice{WorkloadFile::of(use),
                        keys.find("entry") ? keys.find("entry")->asString() : ""};
  Patch patch = loadWorkloadFile(use, choice);
  overlay(patch, parseWorkloadKeys(keys, choice));
  Env env(slot::FirstParam);
  env.borrow(patch);
  Workload workload = workloadOf(env);
  completeWorkload(workload, {options.workload});
  return workload;
}

ExitCode genCommand(const GenOptions &options) {
  if (options.tests)
    return writeTests(options);
  Workload workload = workloadOf(options);
  if (workload.source.contains("named"))
    badInput({options.workload}, "this workload is MLIR already; 'lh inspect' describes it");
  std::string text = workload.source.is_null() ? generatedText(*workload.matmul, options.generic)
                                               : payload::print(payload::payloadOf(workload));
  if (options.output.empty())
    std::cout << text;
  else
    writeFile(options.output, text);
  return ExitCode::Ok;
}

static Payload payloadNamed(const std::string &file, const std::vector<std::string> &sets) {
  if (file.ends_with(".yaml") || file.ends_with(".yml") ||
      (!fs::is_regular_file(file) && std::ranges::count(shippedNames("workload"), file)))
    return payload::payloadOf(workloadOf(GenOptions{.workload = file, .sets = sets}));
  Node keys;
  setKeys(sets, keys);
  keys.allowKeys("an MLIR file's workload", {"entry"});
  return {.source = readPayloadFile(file),
          .entry = keys.find("entry") ? keys.find("entry")->asString() : ""};
}

static std::string tablesOf(const Json &facts) {
  std::vector<std::vector<std::string>> rows, kernels = {{"kernel", "kind", "sizes", "lines"}};
  for (const auto &[key, value] : facts.items()) {
    if (key == "inputs" || key == "outputs") {
      for (const Json &tensor : value) {
        std::vector<std::string> words = shapeFromJson(tensor["shape"]);
        words.push_back(tensor["dtype"]);
        rows.push_back({tensor["name"], join(words, " x ")});
      }
    } else if (key == "kernel_list") {
      for (const Json &kernel : value)
        kernels.push_back({cat(kernels.size() - 1), kernel["kind"], plainText(kernel["sizes"]),
                           plainText(kernel["lines"])});
    } else if (key != "obstacle" && (!value.empty() || !facts["root_op"].is_null())) {
      rows.push_back({key, value.empty() ? "none" : replaceAll(plainText(value), "null", "?")});
    }
  }
  return formatTable(rows) + (kernels.size() > 1 ? '\n' + formatTable(kernels) : "");
}

ExitCode inspectCommand(const std::string &file, const std::vector<std::string> &sets, bool json) {
  Json facts = payload::inspect(payloadNamed(file, sets));
  std::cout << (json ? facts.dump(2) + '\n' : tablesOf(facts));
  if (!facts["obstacle"].is_null())
    std::cerr << "warning: this file would not run: " << plainText(facts["obstacle"]) << '\n';
  return ExitCode::Ok;
}

} // namespace lh
