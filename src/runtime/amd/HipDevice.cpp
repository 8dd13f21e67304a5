#include "runtime/amd/HipDevice.h"

#include "runtime/vendors/BlasLt.h"
#include "workload/Task.h"

namespace lh::amd {
namespace {

/// A stream and the two events that time it. They last as long as the process.
struct TimedStream {
  explicit TimedStream(const Adapter &adapter) : runtime(adapter.runtime) {
    HIP(runtime, hipSetDevice, adapter.number);
    HIP(runtime, hipStreamCreate, &handle);
    HIP(runtime, hipEventCreate, &start);
    HIP(runtime, hipEventCreate, &stop);
  }

  const Hip &runtime;
  Handle handle = nullptr, start = nullptr, stop = nullptr;
};

/// Whatever puts its work on a stream: our kernels and a library's are timed by this same code.
class Work final : public Executable {
public:
  Work(const TimedStream &stream, std::function<void(const Bindings &)> enqueue)
      : stream(stream), runtime(stream.runtime), enqueue(std::move(enqueue)) {}

  void run(const Bindings &bindings) override {
    enqueue(bindings);
    HIP(runtime, hipStreamSynchronize, stream.handle);
  }

  /// A graph keeps the host's time for each launch out of the measurement.
  double time(std::span<const Bindings> calls) override {
    Handle graph = nullptr, ready = nullptr;
    HIP(runtime, hipStreamBeginCapture, stream.handle, hip::relaxedCapture);
    for (const Bindings &bindings : calls)
      enqueue(bindings);
    HIP(runtime, hipStreamEndCapture, stream.handle, &graph);
    HIP(runtime, hipGraphInstantiateWithFlags, &ready, graph, 0);
    HIP(runtime, hipGraphUpload, ready, stream.handle);
    HIP(runtime, hipStreamSynchronize, stream.handle);

    HIP(runtime, hipEventRecord, stream.start, stream.handle);
    HIP(runtime, hipGraphLaunch, ready, stream.handle);
    HIP(runtime, hipEventRecord, stream.stop, stream.handle);
    HIP(runtime, hipStreamSynchronize, stream.handle);
    float ms = 0;
    HIP(runtime, hipEventElapsedTime, &ms, stream.start, stream.stop);
    HIP(runtime, hipGraphExecDestroy, ready);
    HIP(runtime, hipGraphDestroy, graph);
    return ms;
  }

private:
  const TimedStream &stream;
  const Hip &runtime;
  std::function<void(const Bindings &)> enqueue;
};

struct LoadedProgram {
  bundle::Program program;
  std::unique_ptr<Launcher> launcher;
  std::vector<std::unique_ptr<Entry>> entries;
};

/// From hipblaslt.h, hipblas-common.h and HIP's library_types.h.
const vendors::BlasLtDialect hipBlasLt = {.title = "hipBLASLt",
                                          .prefix = "hipblasLt",
                                          .dataTypes = {{DType::F32, 0},
                                                        {DType::F16, 2},
                                                        {DType::BF16, 14},
                                                        {DType::F8E4M3, 28},
                                                        {DType::F8E5M2, 29},
                                                        {DType::F8E4M3FNUZ, 1000},
                                                        {DType::F8E5M2FNUZ, 1001}},
                                          .computeInF32 = 2,
                                          .asItLies = 111,
                                          .transposed = 112,
                                          .transposeA = 0,
                                          .transposeB = 1,
                                          .epilogue = 2,
                                          .biasPointer = 3,
                                          .batchCount = 0,
                                          .batchStride = 1,
                                          .maxWorkspace = 1,
                                          .biasType = 4,
                                          .algorithmBytes = 24};

class HipDevice final : public Device {
public:
  explicit HipDevice(const Adapter &adapter)
      : adapter(adapter), stream(adapter), allocator(createLauncher(adapter)) {}

  const DeviceInfo &info() const override { return adapter.info; }
  std::unique_ptr<Memory> allocate(uint64_t bytes) override { return allocator->allocate(bytes); }

  std::unique_ptr<Executable> load(const bundle::Program &program) override {
    auto loaded = std::make_shared<LoadedProgram>(LoadedProgram{program, createLauncher(adapter)});
    for (const bundle::Launch &launch : loaded->program.launches)
      loaded->entries.push_back(loaded->launcher->load(loaded->program, launch));
    return std::make_unique<Work>(
        stream, [loaded, queue = stream.handle](const Bindings &bindings) {
          for (size_t i = 0; i < loaded->entries.size(); ++i)
            loaded->entries[i]->start(
                dispatchOf(loaded->program, loaded->program.launches[i], bindings), queue);
        });
  }

  std::string openBaseline(const std::string &name) override {
    if (name != "hipblaslt")
      return Device::openBaseline(name);
    // It must be the one that belongs to the runtime, so that folder comes first.
    Library library({fs::path(adapter.runtime.library.path).replace_filename("libhipblaslt.so"),
                     "libhipblaslt.so.1", "libhipblaslt.so.0"});
    if (!library)
      throw Error(
          ExitCode::Missing,
          cat("baseline 'hipblaslt' is missing (", library.problem, "); install ROCm's ",
              "hipBLASLt and put its folder in LD_LIBRARY_PATH, or say --set 'baselines=[]'"));
    workspace = allocate(vendors::BlasLt::workspaceBytes);
    blas.emplace(hipBlasLt, library, stream.handle, workspace->address());
    int number = 0;
    blas->call("GetVersion", blas->handle, &number);
    return cat(number / 100000, '.', number / 100 % 1000, '.', number % 100);
  }

  Candidates baseline(const std::string &, const Workload &workload) override {
    Candidates candidates;
    for (vendors::BlasLt::Enqueue &call : blas->prepare(requireProduct(workload)))
      candidates.push_back(std::make_unique<Work>(stream, std::move(call)));
    return candidates;
  }

private:
  Adapter adapter;
  TimedStream stream;
  std::unique_ptr<Launcher> allocator;
  std::unique_ptr<Memory> workspace;
  std::optional<vendors::BlasLt> blas;
};

} // namespace

std::unique_ptr<Device> createDevice(const Adapter &adapter) {
  return std::make_unique<HipDevice>(adapter);
}

} // namespace lh::amd
