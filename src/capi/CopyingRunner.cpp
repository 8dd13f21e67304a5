#include "capi/Failure.h"
#include "capi/Runner.h"
#include "support/Numbers.h"

#include <condition_variable>
#include <functional>
#include <future>
#include <thread>

namespace lh::capi {
namespace {

using Role = bundle::Buffer::Role;

/// A device, and the one thread that uses it: a driver may tie it to the thread that opened it.
/// Both last as long as the process.
class DeviceThread {
public:
  static DeviceThread &of(const std::string &target, const std::string &selector) {
    static std::mutex mutex;
    static auto &known = *new std::map<std::pair<std::string, std::string>, DeviceThread>;
    std::scoped_lock lock(mutex);
    DeviceThread &thread = known[{target, selector}];
    if (!thread.device)
      thread.run([&] { thread.device = openDevice(target, {selector, {"device"}}); });
    return thread;
  }

  DeviceThread() { std::thread(&DeviceThread::serve, this).detach(); }

  /// Waits for it, and throws what it throws.
  void run(const std::function<void()> &work) {
    std::packaged_task<void()> task(work);
    std::future<void> outcome = task.get_future();
    {
      std::scoped_lock lock(mutex);
      tasks.push_back(std::move(task));
    }
    added.notify_one();
    outcome.get();
  }

  std::unique_ptr<Device> device;

private:
  void serve() {
    for (;;) {
      std::unique_lock lock(mutex);
      added.wait(lock, [&] { return !tasks.empty(); });
      std::packaged_task<void()> task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex;
  std::condition_variable added;
  std::deque<std::packaged_task<void()>> tasks;
};

/// The program at one set of sizes, with its memory.
struct Loaded {
  Sizes sizes;
  bundle::Program program;
  std::vector<std::unique_ptr<Memory>> memory;
  Bindings bindings;
  std::unique_ptr<Executable> executable;
};

class CopyingRunner final : public Runner {
public:
  CopyingRunner(const bundle::Point &point, const Parameters &parameters, DeviceThread &thread)
      : point(point), parameters(parameters), thread(thread) {}
  ~CopyingRunner() override {
    thread.run([&] { loaded.reset(); });
  }

  uint64_t alignment(DType) const override { return 1; }
  uint64_t workspaceBytes(Frame &, const Repacked *) const override { return 0; }
  Repacked repack(Frame &, void *) const override { return {}; }

  void launch(Frame &frame, const Repacked *, Workspace, void *) const override {
    thread.run([&] {
      if (Sizes sizes = parameters.sizesIn(frame.values); !loaded || loaded->sizes != sizes)
        load(sizes);
      forEach(Role::Input, frame, [](Memory &memory, auto bytes) { memory.upload(0, bytes); });
      startBuffers(frame);
      loaded->executable->run(loaded->bindings);
      forEach(Role::Output, frame, [](Memory &memory, auto bytes) { memory.download(0, bytes); });
    });
  }

private:
  void load(const Sizes &sizes) const {
    loaded.reset();
    Workload workload = point.description.workload;
    for (const auto &[name, size] : sizes)
      workload.setSize(name, size);
    try {
      bundle::validate(point.program, workload);
    } catch (const std::invalid_argument &error) {
      badArgument(error.what());
    }
    Loaded fresh{sizes, point.program.at(workload.sizes())};
    for (const bundle::Buffer &buffer : fresh.program.buffers) {
      constexpr int64_t alignment = 256;
      Memory &memory = *fresh.memory.emplace_back(
          thread.device->allocate(roundUp(std::max<int64_t>(buffer.tensor.bytes(), 1), alignment)));
      fresh.bindings.push_back(memory.address());
      if (buffer.role == Role::Constant)
        memory.upload(0, std::as_bytes(std::span(fresh.program.files.at(buffer.file))));
    }
    fresh.executable = thread.device->load(fresh.program);
    loaded = std::move(fresh);
  }

  void startBuffers(const Frame &frame) const {
    const bundle::Program &program = loaded->program;
    for (size_t i = 0; i < program.buffers.size(); ++i) {
      const std::string &name = program.buffers[i].startsAs;
      if (name.empty())
        continue;
      const bundle::Buffer &source = program.buffers[program.bufferIndex(name)];
      const void *bytes =
          source.role == Role::Constant
              ? program.files.at(source.file).data()
              : reinterpret_cast<void *>(frame.addresses[point.program.bufferIndex(name)]);
      loaded->memory[i]->upload(
          0, std::span(static_cast<const std::byte *>(bytes), source.tensor.bytes()));
    }
  }

  /// Calls `copy` with the device's memory and the caller's, for each buffer of that role.
  void forEach(Role role, const Frame &frame, const auto &copy) const {
    for (size_t i = 0; i < loaded->memory.size(); ++i) {
      const bundle::Buffer &buffer = loaded->program.buffers[i];
      if (buffer.role != role)
        continue;
      uint64_t address = frame.addresses[point.program.bufferIndex(buffer.tensor.name)];
      copy(*loaded->memory[i],
           std::span(reinterpret_cast<std::byte *>(address), buffer.tensor.bytes()));
    }
  }

  const bundle::Point &point;
  const Parameters &parameters;
  DeviceThread &thread;
  /// Only that thread touches it.
  mutable std::optional<Loaded> loaded;
};

} // namespace

std::unique_ptr<Runner> copyingRunner(const bundle::Point &point, const Parameters &parameters,
                                      const std::string &target, const std::string &device) {
  return std::make_unique<CopyingRunner>(point, parameters, DeviceThread::of(target, device));
}

} // namespace lh::capi
