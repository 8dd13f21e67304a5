#include "runtime/cpu/CpuDevice.h"

#include "runtime/cpu/HostMemory.h"
#include "runtime/cpu/Peak.h"
#include "support/Host.h"
#include "support/Parallel.h"
#include "support/Sha256.h"

#include <chrono>
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>

namespace lh::cpu {
namespace {

constexpr int64_t maxThreads = 4096;
constexpr size_t maxArguments = 252;

/// One launch on some buffers.
struct Call {
  void (*entry)(const uint64_t *words);
  const bundle::Launch *launch;
  std::vector<uint64_t> arguments;

  static void runTask(const void *context, int64_t task, int64_t thread) {
    const auto &self = *static_cast<const Call *>(context);
    const std::array<int64_t, 3> &grid = self.launch->grid;
    uint64_t words[maxArguments + 4];
    uint64_t *place = std::ranges::copy(self.arguments, words).out;
    bool flat = task < grid[0]; // a division shows in the time of a tiny problem
    place[0] = flat ? task : task % grid[0];
    place[1] = flat ? 0 : task / grid[0] % grid[1];
    place[2] = flat ? 0 : task / grid[0] / grid[1];
    place[3] = thread;
    self.entry(words);
  }
};

class Kernels final : public Executable {
public:
  Kernels(Team &team, const bundle::Program &program) : team(team), program(program) {
    for (const bundle::Launch &launch : program.launches) {
      for (const std::string &feature : launch.cpuFeatures)
        if (!hostHas(feature))
          throw Error(
              ExitCode::Missing,
              cat("this kernel needs ", feature, ", which ", hostCpuName(),
                  " lacks; run it on another CPU, or compile it for this one: --set arch=host"));
      if (launch.block[0] > maxThreads || launch.arguments.size() > maxArguments)
        throw BuildError(cat("a launch takes at most ", maxThreads, " threads and ", maxArguments,
                             " arguments"));
      void *entry = dlsym(objectOf(launch.file), launch.entry.c_str());
      if (!entry)
        throw BuildError(cat("the shared object has no kernel '", launch.entry, "'"));
      entries.push_back(reinterpret_cast<void (*)(const uint64_t *)>(entry));
    }
  }

  void run(const Bindings &bindings) override { time({&bindings, 1}); }

  double time(std::span<const Bindings> all) override {
    std::vector<Call> calls;
    for (const Bindings &bindings : all)
      for (size_t i = 0; i < entries.size(); ++i) {
        Call &call = calls.emplace_back(Call{entries[i], &program.launches[i]});
        for (const bundle::Argument &argument : call.launch->arguments)
          call.arguments.push_back(argument.buffer.empty()
                                       ? argument.value
                                       : bindings[program.bufferIndex(argument.buffer)]);
      }
    CoreLimit limit(1);
    auto start = std::chrono::steady_clock::now();
    for (const Call &call : calls) {
      const std::array<int64_t, 3> &grid = call.launch->grid;
      team.run(call.launch->block[0], grid[0] * grid[1] * grid[2], Call::runTask, &call);
    }
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
  }

private:
  using Object = std::unique_ptr<void, int (*)(void *)>;

  /// From memory, since a temporary folder may forbid running code.
  void *objectOf(const std::string &file) {
    if (auto known = objects.find(file); known != objects.end())
      return known->second.get();
    // It stays open, so that no other object gets its name.
    const Descriptor &image = images.emplace_back(memfd_create("lh-kernel", MFD_CLOEXEC));
    if (!image || !image.writeAll(program.files.at(file)))
      throw DeviceError("cannot hold the kernel in a memory file");
    Object object(dlopen(cat("/proc/self/fd/", image.get()).c_str(), RTLD_NOW | RTLD_LOCAL),
                  dlclose);
    if (!object)
      throw BuildError(cat("the shared object does not load: ", dlerror()));
    return objects.emplace(file, std::move(object)).first->second.get();
  }

  Team &team;
  bundle::Program program;
  std::vector<Descriptor> images;
  std::map<std::string, Object> objects;
  std::vector<void (*)(const uint64_t *)> entries;
};

class CpuDevice final : public Device {
public:
  CpuDevice() {
    facts = {.name = hostCpuName(),
             .target = "cpu",
             .driver = cat("glibc ", gnu_get_libc_version()),
             .uuid = sha256(hostCpuName()).substr(0, 32),
             .selector = "cpu",
             .memoryBytes = hostMemoryBytes(),
             .maxAllocationBytes = hostMemoryBytes(),
             .sharesHostMemory = true,
             .spareBytes = spareBytesForTiming,
             .timer = "the host's steady clock"};
    // Every eight cores may have a last level of their own, and what they evict from L2 goes there.
    facts.cacheBytes =
        hostCacheBytes(3) * ((usableCores() + 7) / 8) + hostCacheBytes(2) * usableCores();
    facts.details = {{"cores", usableCores()},
                     {"isa", hostHas("avx512bw") ? "avx512"
                             : hostHas("avx2")   ? "avx2"
                                                 : "sse2"}};
    for (int level : {1, 2, 3})
      facts.details[cat('l', level, "_kib")] = hostCacheBytes(level) / 1024;
  }

  const DeviceInfo &info() const override { return facts; }

  std::unique_ptr<Memory> allocate(uint64_t bytes) override {
    return std::make_unique<HostMemory>(bytes);
  }

  std::unique_ptr<Executable> load(const bundle::Program &program) override {
    return std::make_unique<Kernels>(team, program);
  }

  std::optional<double> peakGflops(const Matmul &workload, int64_t threads) override {
    if (isInteger(workload.acc) || !hostHas("fma"))
      return std::nullopt;
    double peak = bestPeak(threads, false) * 4 / bytesOf(workload.acc);
    bool hasPairs =
        workload.a == DType::BF16 && workload.acc == DType::F32 && hostHas("avx512_bf16");
    return hasPairs ? std::max(peak, bestPeak(threads, true)) : peak;
  }

private:
  /// A busy moment only lowers a peak, so the best so far stands.
  double bestPeak(int64_t threads, bool ofPairs) {
    double &best = peaks[{threads, ofPairs}];
    return best = std::max(
               best, measurePeakGflops(team, std::min<int64_t>(threads, usableCores()), ofPairs));
  }

  DeviceInfo facts;
  Team team;
  std::map<std::pair<int64_t, bool>, double> peaks;
};

} // namespace

std::unique_ptr<Device> open() { return std::make_unique<CpuDevice>(); }

} // namespace lh::cpu
