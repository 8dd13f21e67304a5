#include "tool/Trials.h"

#include "config/Arch.h"
#include "config/Shipped.h"
#include "config/Yaml.h"
#include "support/Parallel.h"
#include "sweep/WholeProgram.h"
#include "tool/Workbench.h"

#include <deque>

namespace lh {

Schedule shippedSchedule(const Target &target, const std::string &kind) {
  Node kernels =
      loadYaml(locate("target", scalarNode(target.name(), {"target"}))).require("kernels");
  return Schedule(kernels.require(kind), /*withCompanions=*/false);
}

MeasureOptions Trials::checkOnly(MeasureOptions options) {
  options.coldCache = false;
  options.minSamples = options.maxSamples = 3;
  options.maxTimeSeconds = 1e-3;
  return options;
}

Trials::Trials(Setup &setup, DeviceProcess &device, TensorFolders tensors)
    : setup(setup), device(device), tensors(std::move(tensors)),
      builder(setup.compiler({}), usableCores(), setup.config.measure.timeoutSeconds) {}

static Record buildAndRun(Builder &builder, DeviceProcess &device, const Point &point) {
  Builder::Outcome outcome = std::move(builder.build({&point, 1}).front());
  if (auto *failure = std::get_if<Record>(&outcome))
    return *failure;
  bundle::Point compiled{point.description, std::get<bundle::Program>(outcome)};
  return device.run({&compiled, 1}).front();
}

Record Trials::run(const Point &point) { return buildAndRun(builder, device, point); }

Trials::Host::Host(const MeasureOptions &measure, const TensorFolders &tensors)
    : target(**std::ranges::find_if(allTargets(), &Target::runsHostCode)),
      arch(target.archNamed(target.defaultArch())),
      device(target.name(), "auto", {"lh bisect"}, checkOnly(measure), tensors),
      builder({[this](const Part &part, bool) { return compile({target, arch, part}); },
               compileReference},
              usableCores(), measure.timeoutSeconds) {
  target.completeArch(arch);
  Schedule schedule = shippedSchedule(target, programKind);
  stages = schedule.stagesFor(Env(schedule.scope.slotCount()));
}

std::optional<Record> Trials::runOnHost(const Point &point, size_t part, const std::string &ir) {
  constexpr double mostFlops = 2e9; // in scalar loops on one core
  const Workload &workload = point.description.workload;
  if (workload.flops() > mostFlops)
    return std::nullopt;
  if (!host)
    host.emplace(setup.config.measure, tensors);

  Point onHost = point;
  std::deque<Kernel> kernels;
  onHost.parts.all.clear();
  for (size_t index : point.parts.running) {
    const Part &own = point.parts.all[index];
    Kernel &kernel = kernels.emplace_back(*own.kernel);
    kernel.kind = programKind;
    kernel.signature = signatureAt(kernel.signature, workload.sizes());
    if (index == part) {
      kernel.text = ir;
      kernel.written.lines.clear();
    }
    onHost.parts.all.push_back({.number = own.number, .kernel = &kernel, .stages = host->stages});
  }
  try {
    Record record = buildAndRun(host->builder, host->device, onHost);
    if (record.status == Status::Ok || record.status == Status::Wrong)
      return record;
  } catch (const Error &error) {
    if (error.code != ExitCode::BadInput) // which only says that the IR is no program for the host
      throw;
  }
  return std::nullopt;
}

std::optional<std::vector<Stage>> Trials::stagesUnder(const Schedule &schedule, const Point &point,
                                                      const Part &part) const {
  Json named = Json::object();
  for (const Parameter &parameter : schedule.parameters)
    if (part.params.contains(parameter.name))
      named[parameter.name] = part.params[parameter.name];
  Kernel kernel = *part.kernel;
  kernel.kind = schedule.accepts;
  kernel.fallback.reset();
  Workload workload = point.description.workload;
  workload.source = nullptr; // so that a kernel that is refused does not go to another schedule
  Parts parts = planParts(schedule, workload, std::make_shared<Cut>(Cut{.kernels = {kernel}}),
                          named, setup.plan.allSpaces().front()->model, {"--good"});
  auto same = std::ranges::find(parts.all, part.variant, &Part::variant);
  return same == parts.all.end() ? std::nullopt : std::optional(same->stages);
}

Trials::Trace Trials::trace(const Part &part) const {
  Trace found;
  try {
    dumpApart({setup.target, setup.arch, part}, {.before = true},
              setup.config.measure.timeoutSeconds, [&](const Dump &dump) {
                if (dump.moment == Dump::Moment::AfterStage)
                  found.results.push_back(dump.extension == "mlir" ? dump.text : "");
                else if (found.results.empty())
                  found.payload = dump.text;
              });
  } catch (const CompileError &error) {
    found.failure = error.what();
  }
  return found;
}

} // namespace lh
