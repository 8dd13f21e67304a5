#pragma once

#include "bundle/Bundle.h"

namespace lh {

enum class Status { Ok, Illegal, Skipped, CompileError, Wrong, Crashed, Timeout };

const std::string &nameOf(Status status);
inline bool isFailure(Status status) { return status >= Status::CompileError; }

/// The wall time of each step of trying a point. None of these is the kernel's time.
struct Spent {
  double searchMs = 0, compileMs = 0, checkMs = 0, timingMs = 0, otherMs = 0;
};

/// What became of one point.
struct Record {
  bundle::Description point;
  Status status = Status::Skipped;
  std::string reason;
  /// Of an illegal point.
  std::string rule;
  /// Of a failed point: the command that tries it again.
  std::string reproduce;
  bool cached = false;
  Json check;
  /// The median on real hardware, and nothing else.
  std::optional<double> timeMs;
  Json timing;
  /// Why the time is not to be believed, if so. Such a point never wins.
  std::string suspect;
  Json kernel;
  Json baselines = Json::array();
  Spent spent;

  bool isMeasured() const { return status == Status::Ok && timeMs && suspect.empty(); }
  std::optional<double> estimateMs() const {
    return optionalMember<double>(point.estimate, "time_ms");
  }
};

Json toJson(const Record &record);
/// Throws std::exception on what is no record.
Record recordFromJson(const Json &json);

double gflopsAt(const Workload &workload, double timeMs);

/// The case and the workload: points with the same one compete.
std::string problemLabel(const bundle::Description &point);
/// With the parameters.
std::string pointLabel(const bundle::Description &point);
/// The line that `lh run` prints.
std::string pointLine(const Record &record);

} // namespace lh
