#include "runtime/cpu/CpuLauncher.h"

#include "lh/lh.h"
#include "runtime/cpu/HostMemory.h"
#include "support/Host.h"
#include "support/Numbers.h"

#include <dlfcn.h>
#include <mutex>
#include <pthread.h>
#include <sys/mman.h>

// The C library has it, and declares it in no header.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int arch_prctl(int code, unsigned long argument);

namespace lh::cpu {
namespace {

constexpr int64_t maxThreads = 4096;
constexpr size_t maxArguments = 252;

/// The threads of all callers that bring none.
struct SharedTeam {
  std::mutex busy;
  Team team{Team::Cores::Any};
};

/// Never destroyed, since a thread may still launch while the process ends.
SharedTeam &sharedTeam() {
  static SharedTeam *current = [] {
    // The child of a fork has none of the threads.
    pthread_atfork(nullptr, nullptr, [] { current = new SharedTeam; });
    return new SharedTeam;
  }();
  return *current;
}

int64_t tasksOf(const Dispatch &dispatch) {
  return dispatch.grid[0] * dispatch.grid[1] * dispatch.grid[2];
}

} // namespace

struct CpuEntry::Job {
  Function function;
  const Dispatch &dispatch;
  /// The first that no thread has started on.
  std::atomic<int64_t> nextTask = 0;

  static void runTask(const void *context, int64_t task, int64_t thread) {
    const auto &self = *static_cast<const Job *>(context);
    const std::array<int64_t, 3> &grid = self.dispatch.grid;
    uint64_t words[maxArguments + 4];
    uint64_t *place = std::ranges::copy(self.dispatch.words, words).out;
    bool flat = task < grid[0]; // a division shows in the time of a tiny problem
    place[0] = flat ? task : task % grid[0];
    place[1] = flat ? 0 : task / grid[0] % grid[1];
    place[2] = flat ? 0 : task / grid[0] / grid[1];
    place[3] = thread;
    self.function(words);
  }

  static void runShare(void *context, int thread) {
    auto &self = *static_cast<Job *>(context);
    for (int64_t task = thread; task < tasksOf(self.dispatch);
         task = self.nextTask.fetch_add(1, std::memory_order_relaxed))
      runTask(context, task, thread);
  }
};

void CpuEntry::runOn(Team &team, const Dispatch &dispatch) const {
  Job job{function, dispatch};
  team.run(threads, tasksOf(dispatch), Job::runTask, &job);
}

void CpuEntry::start(const Dispatch &dispatch, void *queue) const {
  const auto *callers = static_cast<const lh_threads *>(queue);
  int64_t wanted = std::min({threads, tasksOf(dispatch), callers ? callers->count : threads});
  if (wanted > 1 && callers) {
    Job job{function, dispatch, wanted};
    callers->run(callers->pool, static_cast<int>(wanted), Job::runShare, &job);
    return;
  }
  if (wanted > 1) {
    // If another caller has the team, the cores are in use already.
    if (std::unique_lock lock(sharedTeam().busy, std::try_to_lock); lock) {
      runOn(sharedTeam().team, dispatch);
      return;
    }
  }
  Job job{function, dispatch};
  for (int64_t task = 0; task < tasksOf(dispatch); ++task)
    Job::runTask(&job, task, 0);
}

/// From memory, since a temporary folder may forbid running code.
CpuLauncher::Object CpuLauncher::open(const std::string &code) {
  Descriptor image(memfd_create("lh-kernel", MFD_CLOEXEC));
  if (!image || !image.writeAll(code))
    throw DeviceError("cannot hold the kernel in a memory file");
  // The loader takes a name that it knows for the same object, and descriptors are used again. So
  // the path spells a serial number, in steps that lead nowhere.
  static std::atomic<uint64_t> serial = 0;
  std::string path = "/proc/self/fd/";
  for (uint64_t bits = ++serial; bits > 0; bits /= 2)
    path += bits % 2 ? "./" : "../fd/";
  Object object(dlopen(cat(path, image.get()).c_str(), RTLD_NOW | RTLD_LOCAL), dlclose);
  if (!object)
    throw BuildError(cat("the shared object does not load: ", dlerror()));
  return object;
}

/// Linux saves AMX's registers only for a process that has asked for them.
static void requestAmx() {
  constexpr int requestPermission = 0x1023, tileData = 18;
  if (arch_prctl(requestPermission, tileData) != 0)
    throw Error(ExitCode::Missing, "Linux does not let this process use AMX; it takes version 5.16 "
                                   "or later. Or compile without it: --set params.amx=false");
}

CpuEntry CpuLauncher::entryOf(const bundle::Program &program, const bundle::Launch &launch) {
  for (const std::string &feature : launch.cpuFeatures)
    if (!hostHas(feature))
      throw Error(
          ExitCode::Missing,
          cat("this kernel needs ", feature, ", which ", hostCpuName(),
              " lacks; run it on another CPU, or compile it for this one: --set arch=host"));
  if (std::ranges::any_of(launch.cpuFeatures,
                          [](const std::string &feature) { return feature.starts_with("amx_"); }))
    requestAmx();
  if (launch.block[0] > maxThreads || launch.arguments.size() > maxArguments)
    throw BuildError(
        cat("a launch takes at most ", maxThreads, " threads and ", maxArguments, " arguments"));
  if (!objects.contains(launch.file))
    objects.emplace(launch.file, open(program.files.at(launch.file)));
  void *function = dlsym(objects.at(launch.file).get(), launch.entry.c_str());
  if (!function)
    throw BuildError(cat("the shared object has no kernel '", launch.entry, "'"));
  return {reinterpret_cast<CpuEntry::Function>(function), launch.block[0]};
}

std::unique_ptr<Memory> CpuLauncher::allocate(uint64_t bytes) {
  return std::make_unique<HostMemory>(roundUp(bytes, 256) + spareBytesForTiming);
}

} // namespace lh::cpu
