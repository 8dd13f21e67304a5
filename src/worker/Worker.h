#pragma once

#include "support/WallClock.h"
#include "worker/Channel.h"

#include <chrono>
#include <functional>
#include <span>

namespace lh {

struct Reply {
  enum class Kind { Answered, Ended, TimedOut };
  Kind kind;
  Json message;
  /// Unless answered: how the worker ended, and the last that it printed.
  std::string failure;
  /// How long it was waited for.
  double ms = 0;
  /// Of a task that has answered: what it printed.
  std::string printed;
};

/// In a worker: says what it is doing, such as "in stage 'tiled'". If it then crashes or runs out
/// of time, its failure ends with that.
void reportActivity(const std::string &activity);

/// A child process. It ends with this object, and with this process however that ends.
class Worker {
public:
  /// Runs `body` in a copy of this process, which must have a single thread.
  explicit Worker(const std::function<int()> &body);
  explicit Worker(const std::vector<std::string> &command);
  /// Talks in lines of JSON, over the command's standard input and output. `libraries`, if given,
  /// is searched first for shared libraries.
  Worker(const std::vector<std::string> &command, const fs::path &libraries);
  Worker(const Worker &) = delete;
  ~Worker();

  /// Starts the time limit of the next reply.
  void allow(double seconds);
  Reply ask(const Json &request, double seconds);
  /// Waits until one of the workers answers, ends or runs out of time.
  static std::pair<size_t, Reply> awaitAny(std::span<Worker *const> workers);

  /// Stops it and its children from running at all, or lets them go on.
  void freeze(bool frozen) const;

  /// What it has printed since the last request.
  std::string output() const { return log.readFrom(logStart); }
  /// As from waitpid, once it has ended.
  int exitStatus() const { return status; }

private:
  using Clock = std::chrono::steady_clock;

  void stop();
  Reply fail(Reply::Kind kind);

  pid_t pid = -1;
  int status = 0;
  Channel channel{Descriptor()};
  Descriptor log;
  /// Memory that the worker shares.
  std::shared_ptr<char> activity;
  uint64_t logStart = 0;
  double limitSeconds = 0;
  Clock::time_point deadline;
  WallClock waited;
};

struct ProgramOutput {
  bool succeeded;
  /// Standard output and error together.
  std::string text;
};

ProgramOutput runProgram(const std::vector<std::string> &command, double seconds);

} // namespace lh
