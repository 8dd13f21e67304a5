#pragma once

#include "exec/DeviceProcess.h"

namespace lh {

struct Results;

/// What every command that takes a config takes.
struct ConfigOptions {
  std::string config = "xegpu_matmul";
  std::vector<std::string> sets, sizes, workgroupTile, subgroupTile;
  std::string device, onlyCase;
  /// For a dump, and for an edit of one.
  std::optional<size_t> kernel;
};

struct RunOptions {
  std::string output, point, shard, cacheDir, finalists;
  /// The stage and the file.
  std::vector<std::string> fromStage;
  TensorFolders tensors;
  int jobs = 0;
  bool fresh = false;
  uint64_t slurmShards = 0;
  std::vector<std::string> sbatchOptions, baselineCommands;
  /// For `pack`: the results whose winners to take.
  std::string best, depfile;
};

struct DumpOptions {
  std::string stage, point, allFolder;
  bool withSchedule = false, scheduleOnly = false, list = false, explain = false;
  bool diff = false, eachPass = false;
};

struct ExportOptions {
  std::string input, output;
  bool best = false, csv = false, t4 = false;
};

struct GenOptions {
  std::string workload = "matmul", output;
  /// Workload keys, with their values as YAML.
  std::map<std::string, std::string> keys;
  std::vector<std::string> sizes, sets, schedules;
  bool generic = false, tests = false;
  uint64_t count = 0, seed = 0;
};

struct SimOptions {
  std::string arch = "b580", output;
  bool tolerate = false, counters = false;
};

ExitCode genCommand(const GenOptions &options);
/// `file` is MLIR or a workload, whose keys `sets` give.
ExitCode inspectCommand(const std::string &file, const std::vector<std::string> &sets, bool json);
ExitCode initCommand(const std::string &file, const std::string &schedule);

ExitCode runCommand(const ConfigOptions &config, const RunOptions &options);
ExitCode dumpCommand(const ConfigOptions &config, const DumpOptions &options);
ExitCode planCommand(const ConfigOptions &config, uint64_t top, bool json);
/// Reads `output`, `point`, `shard`, `fromStage`, `jobs` and `best`.
ExitCode packCommand(const ConfigOptions &config, const RunOptions &options);

/// What `lh compare --metric` takes.
std::vector<std::string> metricNames();
ExitCode compareCommand(const std::string &before, const std::string &after, bool best,
                        const std::string &threshold, const std::string &metric);
ExitCode mergeCommand(const std::vector<std::string> &inputs, const std::string &output);
/// Warns if they were not timed.
void requireBestPoints(const Results &results, const std::string &file);
ExitCode exportCommand(const ExportOptions &options);
ExitCode reportCommand(const std::vector<std::string> &inputs, const std::string &output);

/// Returns the command's own exit code, unless the simulator finds a fault.
ExitCode simCommand(const SimOptions &options, const std::vector<std::string> &command);

ExitCode doctorCommand();
ExitCode devicesCommand(bool json);

} // namespace lh
