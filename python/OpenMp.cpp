#include "OpenMp.h"

#include <climits>
#include <dlfcn.h>

namespace lh::python {
namespace {

/// LLVM's and Intel's runtimes have GCC's entry point too.
struct OpenMp {
  void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
  int (*threadNumber)();
  int (*threadCount)();
  lh_threads threads;
};

struct Region {
  const OpenMp &runtime;
  int shares;
  void (*work)(void *job, int share);
  void *job;
};

void runRegion(void *data) {
  const auto &[runtime, shares, work, job] = *static_cast<const Region *>(data);
  for (int share = runtime.threadNumber(); share < shares; share += runtime.threadCount())
    work(job, share);
}

void run(void *pool, int shares, void (*work)(void *, int), void *job) {
  Region region{*static_cast<const OpenMp *>(pool), shares, work, job};
  // Always the whole team: GCC's runtime ends the threads that a smaller one leaves out.
  region.runtime.parallel(runRegion, &region, 0, 0);
}

template <typename Function>
bool find(void *library, const char *name, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, name));
  return function != nullptr;
}

} // namespace

const lh_threads *openMpThreadsOf(const char *library) {
  void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  OpenMp found;
  if (!handle || !find(handle, "GOMP_parallel", found.parallel) ||
      !find(handle, "omp_get_thread_num", found.threadNumber) ||
      !find(handle, "omp_get_num_threads", found.threadCount))
    return nullptr;
  auto *kept = new OpenMp(found);
  kept->threads = {run, kept, INT_MAX};
  return &kept->threads;
}

} // namespace lh::python
