#include "runtime/cpu/CpuDevice.h"

#include "runtime/cpu/CpuLauncher.h"
#include "runtime/cpu/HostMemory.h"
#include "runtime/cpu/Peak.h"
#include "support/Host.h"
#include "support/Parallel.h"
#include "support/Sha256.h"

#include <chrono>
#include <gnu/libc-version.h>

namespace lh::cpu {
namespace {

const char *widestInstructionSet() {
  if (hostHas("avx512bw"))
    return "avx512";
  return hostHas("avx2") ? "avx2" : "sse2";
}

class Kernels final : public Executable {
public:
  Kernels(Team &team, const bundle::Program &program) : team(team), program(program) {
    for (const bundle::Launch &launch : program.launches)
      entries.push_back(launcher.entryOf(program, launch));
  }

  void run(const Bindings &bindings) override { time({&bindings, 1}); }

  double time(std::span<const Bindings> all) override {
    std::vector<std::pair<const CpuEntry *, Dispatch>> calls;
    for (const Bindings &bindings : all)
      for (size_t i = 0; i < entries.size(); ++i)
        calls.emplace_back(&entries[i], dispatchOf(program, program.launches[i], bindings));
    CoreLimit limit(1);
    auto start = std::chrono::steady_clock::now();
    for (const auto &[entry, dispatch] : calls)
      entry->runOn(team, dispatch);
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
  }

private:
  Team &team;
  bundle::Program program;
  CpuLauncher launcher;
  std::vector<CpuEntry> entries;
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
    facts.details = {{"cores", usableCores()}, {"isa", widestInstructionSet()}};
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
    // The peak of AMX is not measured.
    bool mayUseAmx = workload.a == DType::BF16 && hostHas("amx_bf16");
    if (isInteger(workload.acc) || !hostHas("fma") || mayUseAmx)
      return std::nullopt;
    double peak = bestPeak(threads, false) * 4 / bytesOf(workload.acc);
    bool hasPairs =
        workload.a == DType::BF16 && workload.acc == DType::F32 && hostHas("avx512_bf16");
    return hasPairs ? std::max(peak, bestPeak(threads, true)) : peak;
  }

  std::optional<double> peakGbPerS(int64_t threads) override {
    threads = std::min<int64_t>(threads, usableCores());
    if (!memoryRates.contains(threads))
      memoryRates[threads] = measurePeakGbPerS(team, threads, facts.cacheBytes);
    return memoryRates[threads];
  }

private:
  /// A busy moment only lowers a peak, so the best so far stands.
  double bestPeak(int64_t threads, bool ofPairs) {
    double &best = peaks[{threads, ofPairs}];
    best =
        std::max(best, measurePeakGflops(team, std::min<int64_t>(threads, usableCores()), ofPairs));
    return best;
  }

  DeviceInfo facts;
  Team team;
  std::map<std::pair<int64_t, bool>, double> peaks;
  std::map<int64_t, double> memoryRates;
};

} // namespace

std::unique_ptr<Device> open() { return std::make_unique<CpuDevice>(); }

} // namespace lh::cpu
