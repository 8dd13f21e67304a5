#pragma once

#include "tool/Setup.h"

namespace lh {

/// Checks a point, and points like it whose stages are other ones.
class Trials {
public:
  Trials(Setup &setup, DeviceProcess &device, TensorFolders tensors);

  /// The least that a device can be asked to time.
  static MeasureOptions checkOnly(MeasureOptions options);

  Record run(const Point &point);
  /// On the host's CPU, lowered in the plainest way, with `ir` in place of one part's payload.
  /// Nothing if it cannot run there, or would take too long.
  std::optional<Record> runOnHost(const Point &point, size_t part, const std::string &ir);

  /// The stages that another schedule gives the part, with the part's values for the parameters
  /// that they share. Nothing if its rules refuse those.
  std::optional<std::vector<Stage>> stagesUnder(const Schedule &schedule, const Point &point,
                                                const Part &part) const;

  /// What the stages leave, as far as they get.
  struct Trace {
    std::string payload;
    /// Empty for a stage that leaves no MLIR.
    std::vector<std::string> results;
    /// Of the stage after those; empty if all ran.
    std::string failure;
  };
  Trace trace(const Part &part) const;

private:
  struct Host {
    explicit Host(const MeasureOptions &measure, const TensorFolders &tensors);
    const Target &target;
    Json arch;
    std::vector<Stage> stages;
    DeviceProcess device;
    Builder builder;
  };

  Setup &setup;
  DeviceProcess &device;
  TensorFolders tensors;
  Builder builder;
  std::optional<Host> host;
};

/// The target's own schedule for that kind of kernel.
Schedule shippedSchedule(const Target &target, const std::string &kind);

} // namespace lh
