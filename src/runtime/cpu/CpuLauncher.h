#pragma once

#include "runtime/Launcher.h"
#include "runtime/cpu/Team.h"

namespace lh::cpu {

/// Its queue is null, or the caller's `lh_threads`.
class CpuEntry final : public Entry {
public:
  using Function = void (*)(const uint64_t *words);
  CpuEntry(Function function, int64_t threads) : function(function), threads(threads) {}

  void start(const Dispatch &dispatch, void *queue) const override;
  void runOn(Team &team, const Dispatch &dispatch) const;

private:
  struct Job;
  Function function;
  int64_t threads;
};

class CpuLauncher final : public Launcher {
public:
  CpuEntry entryOf(const bundle::Program &program, const bundle::Launch &launch);

  std::unique_ptr<Entry> load(const bundle::Program &program,
                              const bundle::Launch &launch) override {
    return std::make_unique<CpuEntry>(entryOf(program, launch));
  }
  std::unique_ptr<Memory> allocate(uint64_t bytes) override;
  uint64_t alignment(DType type) const override { return bytesOf(type); }

private:
  using Object = std::unique_ptr<void, int (*)(void *)>;
  static Object open(const std::string &code);

  std::map<std::string, Object> objects;
};

} // namespace lh::cpu
