#include "support/Parallel.h"

#include <atomic>
#include <exception>
#include <fstream>
#include <sched.h>
#include <thread>
#include <vector>

namespace lh {

int usableCores() {
  cpu_set_t cores;
  int allowed = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  // A container may see every core, and get the time of a few.
  static const int64_t paidFor = [] {
    int64_t quota = 0, period = 0;
    return std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && quota > 0 && period > 0
               ? (quota + period - 1) / period
               : INT32_MAX;
  }();
  return static_cast<int>(std::min<int64_t>(allowed, paidFor));
}

void parallelFor(int64_t count, const std::function<void(int64_t)> &body) {
  std::atomic<int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  auto work = [&] {
    try {
      for (int64_t index; !failed && (index = next++) < count;)
        body(index);
    } catch (...) {
      if (!failed.exchange(true))
        failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int64_t i = 1; i < std::min<int64_t>(count, usableCores()); ++i)
      threads.emplace_back(work);
    work();
  }
  if (failure)
    std::rethrow_exception(failure);
}

} // namespace lh
