#include "exec/Contestant.h"
#include "exec/DeviceProcess.h"
#include "exec/Server.h"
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
  std::vector<std::string> contestants;
  std::vector<int64_t> sizes;
};

/// Leaves one point for each kernel that takes these sizes.
void resize(std::vector<bundle::Point> &points, const std::vector<int64_t> &sizes) {
  std::set<std::string> seen;
  std::string why;
  std::erase_if(points, [&](bundle::Point &point) {
    bundle::Description &description = point.description;
    Workload &workload = description.workload;
    for (size_t i = 0; i < sizes.size(); ++i) {
      const std::string &size = sizeNames()[i];
      if (!workload.isDynamic(size) && workload.sizes()[size] != sizes[i])
        return why = cat(size, " is not dynamic, and is ", workload.sizes()[size]), true;
      workload.setSize(size, sizes[i]);
    }
    try {
      bundle::validate(point.program, workload);
    } catch (const std::invalid_argument &error) {
      return why = error.what(), true;
    }
    // What was planned for the other sizes does not hold.
    std::string variant = point.program.at(workload.sizes()).launches.at(0).variant;
    if (std::exchange(description.variant, variant) != variant)
      description.params = description.params.contains("threads")
                               ? Json{{"threads", description.params["threads"]}}
                               : Json::object();
    description.estimate = nullptr;
    description.id = hashJson({point.program.kernel["sha256"], identityOf(workload)}).substr(0, 16);
    return !seen.insert(description.id).second;
  });
  if (points.empty())
    badInput({"--sizes"}, "no kernel of the bundle takes these sizes: ", why);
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
  if (!options.sizes.empty()) {
    resize(bundle.points, options.sizes);
    results.grid.total = bundle.points.size();
  }
  if (!options.tensors.save.empty() && bundle.points.size() > 1)
    badInput({"--save-tensors"}, "the bundle has ", bundle.points.size(),
             " points; choose one with --point ID");
  fs::path output =
      options.output.empty() ? defaultResultsPath("bundle") : fs::path(options.output);

  DeviceProcess device(bundle.target, options.device, {"--device"}, bundle.measure,
                       options.tensors);
  device.useBaselines(bundle.baselines, options.contestants);
  results.device = device.info();
  return runAndConclude(results, output, [&] {
    Progress progress(bundle.points.size());
    for (const bundle::Point &point : bundle.points) {
      Record record = device.run({&point, 1}).front();
      if (isFailure(record.status))
        record.reproduce =
            cat(shellQuote(programPath().string()), ' ',
                shellQuote(fs::absolute(options.folder).string()),
                options.sizes.empty() ? " --point " + shellQuote(point.description.id)
                                      : " --sizes " + join(options.sizes, " "),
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
  if (argc == 2 && argv[1] == serveFlag)
    return serveDevice();
  if (argc == 3 && argv[1] == baselineFlag)
    return serveBaseline(argv[2]);
  Options options;
  CLI::App app("Checks and times the kernels of a bundle from 'lh pack'.", "lh-exec");
  app.footer("Example: lh-exec bundle -o results.json");
  app.set_version_flag("--version", "lh-exec " LH_VERSION);
  app.add_option("DIR", options.folder, "The bundle")->required();
  app.add_option("-o,--output", options.output,
                 "The results file; by default a new one under results/");
  app.add_option("--device", options.device, "auto, gpu, gpu:N, sim or cpu");
  app.add_option("--point", options.point, "Only the point with this id");
  app.add_option("--sizes", options.sizes, "Run a dynamic kernel at these sizes")
      ->expected(3)
      ->allow_extra_args(false)
      ->option_text("M N K");
  app.add_option("--contestant", options.contestants, "Time this command beside each kernel")
      ->allow_extra_args(false)
      ->option_text("NAME=COMMAND");
  app.add_option("--load-tensors", options.tensors.load, "A folder with NAME.npy for each input");
  app.add_option("--save-tensors", options.tensors.save,
                 "A folder for the checked run's inputs and out.npy");
  return runProgramMain(app, argc, argv, [&] {
    deferInterrupts();
    return execute(options);
  });
}
