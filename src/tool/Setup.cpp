#include "tool/Setup.h"

#include "config/Arch.h"
#include "config/Shipped.h"
#include "runtime/Backend.h"
#include "sweep/EditedPoint.h"
#include "tool/Workbench.h"
#include "workload/Task.h"

#include <iostream>

namespace lh {

namespace {

struct Shorthand {
  const char *flag, *path;
  std::vector<std::string> ConfigOptions::*values;
};

constexpr Shorthand shorthands[] = {
    {"--sizes", "workload.sizes", &ConfigOptions::sizes},
    {"--wg-tile-size", "params.wg_tile", &ConfigOptions::workgroupTile},
    {"--sg-tile-size", "params.sg_tile", &ConfigOptions::subgroupTile}};

} // namespace

Config loadConfig(const ConfigOptions &options) {
  std::vector<Override> overrides;
  for (const auto &[flag, path, values] : shorthands)
    if (!(options.*values).empty())
      overrides.emplace_back(cat(path, "=[", join(options.*values), ']'), flag);
  for (const std::string &assignment : options.sets)
    overrides.emplace_back(assignment);
  if (!options.device.empty())
    overrides.emplace_back("device=" + compactJson(options.device), "--device");
  Config config(options.config, overrides, options.onlyCase);
  DeviceChoice{config.device.asString(), config.device.place}; // a typo shows before a run needs it
  return config;
}

std::vector<std::string> flagsOf(const Config &config, const ConfigOptions &options) {
  std::vector<std::string> flags = {options.config};
  if (config.path == options.config ||
      !std::ranges::count(shippedNames("config"), lowercase(options.config)))
    flags = {fs::absolute(config.path).lexically_normal()};
  for (const auto &[flag, path, values] : shorthands)
    if (!(options.*values).empty()) {
      flags.emplace_back(flag);
      flags.insert(flags.end(), (options.*values).begin(), (options.*values).end());
    }
  for (const std::string &assignment : options.sets)
    flags.insert(flags.end(), {"--set", assignment});
  if (!options.device.empty())
    flags.insert(flags.end(), {"--device", options.device});
  if (!options.onlyCase.empty())
    flags.push_back("--case=" + options.onlyCase);
  return flags;
}

Shard parseShard(const std::string &text) {
  if (text.empty())
    return {};
  std::vector<std::string> parts = split(text, '/');
  if (parts.size() != 2)
    badInput({"--shard"}, "expected I/N, such as 0/4, and found '", text, "'");
  constexpr int64_t mostShards = 100'000;
  int64_t count = scalarNode(parts[1], {"--shard"}).asInt(1, mostShards),
          index = scalarNode(parts[0], {"--shard"}).asInt(0);
  if (index >= count)
    badInput({"--shard"}, "shards count from 0, so the last of ", count, " is ", count - 1, '/',
             count);
  return {static_cast<uint64_t>(index), static_cast<uint64_t>(count)};
}

void requireStage(const Schedule &schedule, const std::string &stage, const std::string &flag) {
  if (std::vector<std::string> names = schedule.stageNames(); !std::ranges::count(names, stage))
    badInput({flag}, "schedule '", schedule.name, "' has no stage '", stage, "'; ",
             suggest(stage, names));
}

/// Of the card with the most memory bandwidth; found without a driver, which a dump does not need.
static Json archOfMachine(const Target &target) {
  Json best;
  for (const InstalledCard &card : backendOf(target.name()).installedCards())
    if (Json arch = archOfCard(card.pciId);
        member(arch, "target") == target.name() &&
        member(arch, "memory_gb_per_s") > member(best, "memory_gb_per_s"))
      best = arch;
  return best;
}

static Json namedArch(const Node &reference, const Target &target) {
  Json arch = loadArch(reference, [&](const std::string &name) { return target.archNamed(name); });
  if (member(arch, "target") != target.name())
    reference.fail("this architecture is for target ", member(arch, "target"),
                   ", and the schedule for '", target.name(), "'");
  return arch;
}

static Json chooseArch(const Config &config, const Target &target, const Json &device) {
  if (backendOf(target.name()).isHost()) {
    Json arch = namedArch(config.arch.value_or(scalarNode(target.defaultArch(), {"arch"})), target);
    target.completeArch(arch);
    return arch;
  }
  bool onHardware = !device.is_null() && device["simulated"] == false;
  Json present;
  if (onHardware)
    present = archOfDevice(device);
  else if (!config.arch)
    present = archOfMachine(target);
  if (!config.arch) {
    if (onHardware && present.is_null())
      std::cerr << "note: there are no figures for " << plainText(device["name"])
                << ", so defaults and estimates are for " << target.defaultArch()
                << "; 'arch' can name a file with its own\n";
    return present.is_null() ? loadArch(scalarNode(target.defaultArch(), {"arch"})) : present;
  }
  Json named = namedArch(*config.arch, target);
  if (present.is_null() || hasPciId(named, device["pci_id"]))
    return named;
  std::cerr << "note: the device is a " << plainText(present["name"])
            << ", which takes the place of arch " << plainText(named["name"]) << '\n';
  return present;
}

Setup::Setup(const Config &config, const Json &device)
    : config(config), target(targetOf(config.firstSchedule())),
      arch(chooseArch(config, target, device)),
      plan(config,
           {arch, [this](const Schedule &schedule) { return target.estimator(schedule, arch); },
            [this](const Workload &workload) { return peakOf(workload); }}) {}

Json Setup::peakOf(const Workload &workload) const {
  std::optional<Matmul> types = arithmeticOf(workload);
  Json peak = target.peak(arch, types.value_or(Matmul{}));
  if (peak.is_null())
    return peak;
  if (!types)
    peak.erase("gflops");
  peak.update({{"arch", arch["name"]}, {"pci_ids", member(arch, "pci_ids")}});
  return peak;
}

Point Setup::find(const std::string &id, std::optional<size_t> kernel,
                  const std::vector<std::string> &fromStage) {
  Point point = plan.find(id);
  size_t count = point.parts.cut->kernels.size();
  if (kernel >= count)
    badInput({"--kernel"}, "there are ", count,
             " kernel(s), which count from 0; 'lh inspect' lists them");
  point.parts.focus = kernel.value_or(point.parts.focus);
  if (!fromStage.empty() && point.parts.obstacle.empty() && !point.parts.all.empty()) {
    requireStage(*point.parts.focused().schedule, fromStage[0], "--from-stage");
    describeEdit(point, fromStage[0], fromStage[1]);
  }
  return point;
}

Compile Setup::compiler(const std::vector<std::string> &fromStage) const {
  if (!fromStage.empty())
    addInput(fromStage[1]);
  auto compilePart = [this, fromStage](const Part &part, bool edited) {
    CompileJob job{target, arch, part};
    if (edited) {
      job.resumeStage = fromStage[0];
      job.resumeFile = fromStage[1];
    }
    return compile(job);
  };
  return {compilePart, compileReference, !fromStage.empty()};
}

Json Setup::tool() const {
  Json versions = {{"lh", LH_VERSION}, {"mlir", mlirVersion()}, {"llvm", mlirVersion()}};
  versions.update(target.toolVersions());
  versions.update(describeExtensions());
  return versions;
}

Results Setup::emptyResults() const {
  Results results{tool(), config.json};
  results.grid = plan.counts();
  for (const Case &each : config.cases)
    for (const Grid &grid : each.grids)
      if (!std::ranges::count(shippedNames("schedule"), grid.schedule->name))
        results.scheduleFiles[grid.schedule->name] =
            fs::absolute(grid.schedule->path).lexically_normal().string();
  return results;
}

} // namespace lh
