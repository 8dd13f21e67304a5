#include "exec/BaselineProcess.h"
#include "exec/DeviceProcess.h"
#include "exec/Server.h"
#include "expr/ExpressionText.h"
#include "report/Progress.h"
#include "report/Winners.h"
#include "tool/Program.h"
#include "worker/Interrupt.h"

#include <set>

using namespace lh;

namespace {

struct Options {
  std::string folder, output, device = "auto", point;
  TensorFolders tensors;
  std::vector<std::string> baselineCommands, sets;
  std::vector<int64_t> sizes;
};

/// Gives the point those sizes. Returns why its kernels do not take them; empty if they do.
std::string resize(bundle::Point &point, const Sizes &sizes) {
  bundle::Description &description = point.description;
  Workload &workload = description.workload;
  Sizes before = workload.sizes();
  for (const auto &[name, size] : sizes) {
    if (!before.contains(name))
      return cat("the workload has no size '", name, "'");
    if (!std::ranges::count(workload.dynamic(), name) && before[name] != size)
      return cat(name, " is not dynamic, and is ", before[name]);
    workload.setSize(name, size);
  }
  try {
    bundle::validate(point.program, workload);
  } catch (const std::invalid_argument &error) {
    return error.what();
  }

  // What was planned for the other sizes does not hold.
  std::vector<bundle::Launch> launches = point.program.at(workload.sizes()).launches;
  auto root = std::ranges::find(description.kernels, description.variant,
                                [](const Json &kernel) { return kernel.value("variant", ""); });
  auto launch =
      std::ranges::find(launches, root - description.kernels.begin(), &bundle::Launch::kernel);
  std::string variant = launch == launches.end() ? "" : launch->variant;
  if (std::exchange(description.variant, variant) != variant)
    description.params = description.params.contains("threads")
                             ? Json{{"threads", description.params["threads"]}}
                             : Json::object();
  for (Json &kernel : description.kernels)
    kernel = {{"kind", kernel["kind"]},
              {"sizes", nullptr},
              {"lines", kernel["lines"]},
              {"params", nullptr},
              {"time_ms", nullptr}};
  description.estimate = nullptr;
  description.id = hashJson({point.program.kernel["sha256"], identityOf(workload)}).substr(0, 16);
  return "";
}

/// Leaves one point for each program that takes these sizes.
void resize(std::vector<bundle::Point> &points, const Sizes &sizes) {
  std::set<std::string> seen;
  std::string why;
  for (bundle::Point &point : std::exchange(points, {})) {
    if (std::string obstacle = resize(point, sizes); !obstacle.empty())
      why = obstacle;
    else if (seen.insert(point.description.id).second)
      points.push_back(std::move(point));
  }
  if (points.empty())
    badInput({"--sizes"}, "no kernel of the bundle takes these sizes: ", why);
}

/// The advice for a missing library, which is the same here as for `lh run`.
constexpr std::string_view noBaselines = "baselines=[]";

Sizes sizesOf(const Options &options) {
  Sizes sizes;
  for (size_t i = 0; i < options.sizes.size(); ++i)
    sizes[sizeNames()[i]] = options.sizes[i];
  for (const std::string &assignment : options.sets) {
    if (assignment == noBaselines)
      continue;
    std::vector<std::string> sides = split(replaceAll(assignment, "workload.", ""), '=');
    std::optional<Json> value = sides.size() == 2 ? parseNumber(sides[1]) : std::nullopt;
    if (!value || !value->is_number_integer())
      badInput({"--set"}, "expected KEY=SIZE, such as rows=512, and found '", assignment, "'");
    sizes[sides[0]] = *value;
  }
  for (const auto &[name, size] : sizes)
    if (size < 1)
      badInput({"--sizes"}, name, " is ", size, ", and a size is at least 1");
  return sizes;
}

/// The flags that choose a point again.
std::string selectionOf(const bundle::Point &point, const Options &options) {
  std::string flags = options.sizes.empty() ? "" : " --sizes " + join(options.sizes, " ");
  for (const std::string &assignment : options.sets)
    flags += " --set " + shellQuote(assignment);
  return sizesOf(options).empty() ? cat(flags, " --point ", shellQuote(point.description.id))
                                  : flags;
}

ExitCode execute(const Options &options) {
  bundle::Bundle bundle = bundle::read(options.folder);
  Results results{bundle.tool, bundle.config};
  results.tool["lh"] = LH_VERSION;
  results.grid.total = bundle.points.size();
  std::erase_if(bundle.points, [&](const auto &point) {
    return !point.description.id.starts_with(options.point);
  });
  if (bundle.points.empty())
    badInput({"--point"}, "the bundle has no point '", options.point, "'");
  if (Sizes sizes = sizesOf(options); !sizes.empty()) {
    resize(bundle.points, sizes);
    results.grid.total = bundle.points.size();
  }
  if (!options.tensors.save.empty() && bundle.points.size() > 1)
    badInput({"--save-tensors"}, "the bundle has ", bundle.points.size(),
             " points; choose one with --point ID");
  fs::path output =
      options.output.empty() ? defaultResultsPath("bundle") : fs::path(options.output);

  DeviceProcess device(bundle.target, options.device, {"--device"}, bundle.measure,
                       options.tensors);
  if (std::ranges::count(options.sets, noBaselines) > 0)
    bundle.baselines.clear();
  device.useBaselines(bundle.baselines, options.baselineCommands);
  results.device = device.info();
  return runAndConclude(results, output, [&] {
    Progress progress(bundle.points.size());
    for (const bundle::Point &point : bundle.points) {
      Record record = device.run({&point, 1}).front();
      if (isFailure(record.status))
        record.reproduce =
            cat(shellQuote(programPath().string()), ' ',
                shellQuote(fs::absolute(options.folder).string()), selectionOf(point, options),
                " --device ", plainText(device.info()["selector"]));
      progress.finished(results.points.emplace_back(record));
    }
    confirmWinners(results, [&](const std::vector<const Record *> &finalists) {
      std::vector<bundle::Point> points;
      points.reserve(finalists.size());
      for (const Record *finalist : finalists)
        points.push_back(bundle.points[finalist - results.points.data()]);
      return device.run(points);
    });
  });
}

} // namespace

int main(int argc, char **argv) {
  if (argc == 2 && argv[1] == serveFlag) {
    protectInputs();
    return serveDevice();
  }
  if (argc == 3 && argv[1] == baselineFlag)
    return serveBaseline(argv[2]);
  Options options;
  CLI::App app("Checks and times the kernels of a bundle from 'lh pack'.", "lh-exec");
  app.footer("Example: lh-exec bundle -o results.json");
  app.set_version_flag("--version", "lh-exec " LH_VERSION);
  app.add_option("DIR", options.folder, "The bundle")->required();
  app.add_option("-o,--output", options.output,
                 "The results file; by default a new one under results/");
  app.add_option("--device", options.device, "Where to run: auto, gpu, gpu:N, sim or cpu");
  app.add_option("--point", options.point, "Take only the point whose id begins like this");
  app.add_option("--sizes", options.sizes, "Run a dynamic kernel at these sizes")
      ->expected(3)
      ->allow_extra_args(false)
      ->option_text("M N K");
  app.add_option(
         "--set", options.sets,
         "Set one size of a dynamic kernel; or say 'baselines=[]' to leave the libraries out")
      ->allow_extra_args(false)
      ->option_text("KEY=SIZE");
  app.add_option("--baseline,--contestant", options.baselineCommands,
                 "Check and time this program beside each kernel")
      ->allow_extra_args(false)
      ->option_text("NAME=COMMAND");
  app.add_option("--load-tensors", options.tensors.load,
                 "Read each input from NAME.npy in this folder");
  app.add_option("--save-tensors", options.tensors.save,
                 "Write the inputs, the output and the expected output to this folder");
  return runProgramMain(app, argc, argv, [&] {
    deferInterrupts();
    return execute(options);
  });
}
