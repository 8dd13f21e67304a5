#include "runtime/cpu/Team.h"

#include <chrono>
#include <immintrin.h>
#include <span>

namespace lh::cpu {

static cpu_set_t affinity() {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(0, sizeof set, &set);
  return set;
}

static void keepTo(std::span<const int> cores) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (int core : cores)
    CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

std::vector<int> allowedCores() {
  cpu_set_t set = affinity();
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core)
    if (CPU_ISSET(core, &set))
      cores.push_back(core);
  return cores.empty() ? std::vector{0} : cores;
}

CoreLimit::CoreLimit(size_t count) : before(affinity()) {
  std::vector<int> cores = allowedCores();
  keepTo(std::span(cores).first(std::min(count, cores.size())));
}

CoreLimit::~CoreLimit() { sched_setaffinity(0, sizeof before, &before); }

/// False if `done` does not hold within a few tenths of a millisecond.
template <typename Done>
static bool spinUntil(Done done, bool sharesCores) {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point limit;;) {
    for (int i = 0; i < 256; ++i, _mm_pause())
      if (done())
        return true;
    if (limit == Clock::time_point())
      limit = Clock::now() + std::chrono::microseconds(300);
    if (sharesCores || Clock::now() > limit)
      return false;
  }
}

Team::~Team() {
  for (Member &member : members) {
    member.job.task = nullptr;
    ++member.started;
    member.started.notify_one();
    member.thread.join();
  }
}

void Team::work(const Job &job, int64_t thread) {
  job.task(job.context, thread, thread);
  while (job.tasks > job.threads) {
    int64_t task = nextTask.fetch_add(1, std::memory_order_relaxed);
    if (task >= job.tasks)
      return;
    job.task(job.context, task, thread);
  }
}

void Team::serve(Member &self, int64_t thread) {
  if (placement == Cores::OneEach)
    keepTo({&cores[thread % cores.size()], 1});
  bool sharesCores = false;
  for (uint32_t seen = 0;;) {
    if (!spinUntil([&] { return self.started.load(std::memory_order_acquire) != seen; },
                   sharesCores))
      self.started.wait(seen);
    Job job = self.job;
    if (!job.task)
      return;
    sharesCores = job.threads > std::ssize(cores);
    work(job, thread);
    self.finished.store(++seen, std::memory_order_release);
  }
}

void Team::run(int64_t threads, int64_t tasks, Task task, const void *context) {
  threads = std::min(threads, tasks);
  if (threads == 1) {
    for (int64_t each = 0; each < tasks; ++each)
      task(context, each, 0);
    return;
  }
  while (std::ssize(members) < threads - 1) {
    Member &member = members.emplace_back();
    member.thread = std::thread(&Team::serve, this, std::ref(member), std::ssize(members));
  }
  Job job{task, context, tasks, threads};
  if (tasks > threads)
    nextTask.store(threads, std::memory_order_relaxed);
  for (int64_t i = 0; i < threads - 1; ++i) {
    members[i].job = job;
    ++members[i].started;
    members[i].started.notify_one();
  }
  work(job, 0);
  for (int64_t i = 0; i < threads - 1; ++i) {
    const Member &member = members[i];
    uint32_t wanted = member.started.load(std::memory_order_relaxed);
    while (!spinUntil([&] { return member.finished.load(std::memory_order_acquire) == wanted; },
                      threads > std::ssize(cores)))
      std::this_thread::yield();
  }
}

} // namespace lh::cpu
