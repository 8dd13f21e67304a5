#pragma once

#include "report/Record.h"
#include "runtime/Device.h"
#include "worker/Worker.h"

namespace lh {

struct TensorFolders {
  std::string load, save;
};

/// A device, held by an lh-exec process. If that crashes or hangs, or loses the device, the point
/// gets that status and the next point gets a new process.
class DeviceProcess {
public:
  /// With `auto` and no card, says so and takes the simulator. Throws `Error` if there is neither.
  DeviceProcess(std::string target, const std::string &device, const Place &place,
                MeasureOptions measure = {}, TensorFolders tensors = {});

  const Json &info() const { return deviceInfo; }
  bool isSimulated() const { return deviceInfo["simulated"]; }
  /// Leaves them out on the simulator; throws `Error` if one is missing. Each of `baselineCommands`
  /// is NAME=COMMAND.
  void useBaselines(const std::vector<std::string> &names,
                    const std::vector<std::string> &baselineCommands = {});

  /// Checks points of one workload, and times them in turns.
  std::vector<Record> run(std::span<const bundle::Point> points);

private:
  /// Returns why there is no such hardware; empty once the device is open.
  std::string open(const std::string &device);
  void openBaselines();

  std::string target;
  MeasureOptions measure;
  TensorFolders tensors;
  std::unique_ptr<Worker> worker;
  /// The command of each, by name; empty for a library.
  Json baselines = Json::object();
  Json deviceInfo;
};

/// `listGpus`, from a process of its own.
Json listGpusApart(const std::string &target);

/// The flag that makes lh-exec a worker.
constexpr std::string_view serveFlag = "--serve";
fs::path execProgramPath();

} // namespace lh
