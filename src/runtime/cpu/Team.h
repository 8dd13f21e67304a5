#pragma once

#include <atomic>
#include <deque>
#include <sched.h>
#include <thread>
#include <vector>

namespace lh::cpu {

/// The numbers of the cores that this thread may use.
std::vector<int> allowedCores();

/// While it lives, this thread and those that it starts keep to the first of those cores.
class CoreLimit {
public:
  explicit CoreLimit(size_t count);
  CoreLimit(const CoreLimit &) = delete;
  ~CoreLimit();

private:
  cpu_set_t before;
};

/// Threads that wait for tasks, each on a core of its own. They spin for a moment after a job, so
/// that the next starts at once, and then sleep.
class Team {
public:
  /// Inside another program, whose own threads may be anywhere, no thread is pinned.
  enum class Cores { OneEach, Any };
  explicit Team(Cores placement = Cores::OneEach) : placement(placement), cores(allowedCores()) {}
  Team(const Team &) = delete;
  ~Team();

  using Task = void (*)(const void *context, int64_t task, int64_t thread);
  /// The caller is thread 0. Thread N starts on task N, whose data its cache may still hold; the
  /// other tasks go to whoever is free.
  void run(int64_t threads, int64_t tasks, Task task, const void *context);

private:
  static constexpr size_t cacheLine = 128; // neighbouring lines are fetched in pairs
  struct Job {
    Task task;
    const void *context;
    int64_t tasks, threads;
  };
  struct alignas(cacheLine) Member {
    std::atomic<uint32_t> started = 0;
    Job job = {};
    alignas(cacheLine) std::atomic<uint32_t> finished = 0;
    std::thread thread;
  };

  void work(const Job &job, int64_t thread);
  void serve(Member &self, int64_t thread);

  Cores placement;
  std::vector<int> cores;
  std::deque<Member> members;
  alignas(cacheLine) std::atomic<int64_t> nextTask = 0;
};

} // namespace lh::cpu
