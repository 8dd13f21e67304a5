#pragma once

#include "compiler/Compiler.h"
#include "sweep/Sweep.h"
#include "tool/Commands.h"

namespace lh {

Config loadConfig(const ConfigOptions &options);
/// The same options again, for a command that may run in another folder.
std::vector<std::string> flagsOf(const Config &config, const ConfigOptions &options);
Shard parseShard(const std::string &text);

/// A config, joined to its target and hardware.
class Setup {
public:
  /// `device` is the one that will run the kernels, or null.
  Setup(const Config &config, const Json &device);
  Setup(const Setup &) = delete;

  /// As `Plan::find`, with that kernel in focus, or else the heaviest.
  /// `fromStage` is empty, or a stage and the file that stands in for its result.
  Point find(const std::string &id, std::optional<size_t> kernel,
             const std::vector<std::string> &fromStage = {});
  Compile compiler(const std::vector<std::string> &fromStage) const;
  Json tool() const;
  /// With no points yet.
  Results emptyResults() const;

  const Config &config;
  const Target &target;
  const Json arch;
  Plan plan;

private:
  Json peakOf(const Workload &workload) const;
};

void requireStage(const Schedule &schedule, const std::string &stage, const std::string &flag);

} // namespace lh
