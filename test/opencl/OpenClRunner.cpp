// Usage: lh-opencl LIBOPENCL BUILTINS.cl BUNDLE
// Checks each point of an Xe bundle on the first OpenCL platform, and prints a line for it.

#define CL_TARGET_OPENCL_VERSION 300

#include "measure/Bench.h"
#include "runtime/Library.h"

#include <CL/cl.h>
#include <cstring>
#include <iostream>

using namespace lh;

namespace {

std::optional<Library> openCl;
#define CL(name) openCl->require<decltype(name)>(#name)

void require(bool succeeded, const std::string &what) {
  if (!succeeded)
    throw DeviceError(what + " failed");
}

struct Runtime {
  Runtime() {
    cl_platform_id platform;
    require(CL(clGetPlatformIDs)(1, &platform, nullptr) == CL_SUCCESS, "finding a platform");
    CL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr);
    context = CL(clCreateContext)(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = CL(clCreateCommandQueueWithProperties)(context, device, nullptr, nullptr);
  }

  void requireBuilt(cl_program program, cl_int status) const {
    std::string log(1 << 16, '\0');
    if (program)
      CL(clGetProgramBuildInfo)(program, device, CL_PROGRAM_BUILD_LOG, log.size(), log.data(),
                                nullptr);
    require(status == CL_SUCCESS, log.substr(0, log.find('\0')) + " building");
  }

  cl_program compiled(cl_program program) const {
    requireBuilt(program, CL(clCompileProgram)(program, 1, &device, "-cl-std=CL3.0", 0, nullptr,
                                               nullptr, nullptr, nullptr));
    return program;
  }

  cl_device_id device = nullptr;
  cl_context context;
  cl_command_queue queue;
};

/// Shared virtual memory: on a CPU, the host's own.
struct SharedMemory : Memory {
  SharedMemory(cl_context context, uint64_t bytes)
      : context(context), data(static_cast<std::byte *>(
                              CL(clSVMAlloc)(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, 128))) {}
  ~SharedMemory() override { CL(clSVMFree)(context, data); }
  uint64_t address() const override { return reinterpret_cast<uint64_t>(data); }
  void upload(uint64_t offset, std::span<const std::byte> bytes) override {
    std::memcpy(data + offset, bytes.data(), bytes.size());
  }
  void download(uint64_t offset, std::span<std::byte> bytes) override {
    std::memcpy(bytes.data(), data + offset, bytes.size());
  }

  cl_context context;
  std::byte *data;
};

struct Kernels : Executable {
  Kernels(const Runtime &runtime, cl_program builtins, const bundle::Program &program)
      : runtime(runtime), program(program) {
    const std::string &spirv = program.files.at(program.launches.front().file);
    cl_program parts[] = {runtime.compiled(CL(clCreateProgramWithIL)(runtime.context, spirv.data(),
                                                                     spirv.size(), nullptr)),
                          builtins};
    cl_int status;
    linked = CL(clLinkProgram)(runtime.context, 1, &runtime.device, "", 2, parts, nullptr, nullptr,
                               &status);
    runtime.requireBuilt(linked, status);
    CL(clReleaseProgram)(parts[0]);
  }
  ~Kernels() override { CL(clReleaseProgram)(linked); }

  void run(const Bindings &bindings) override {
    for (const bundle::Launch &launch : program.launches) {
      cl_kernel kernel = CL(clCreateKernel)(linked, launch.entry.c_str(), nullptr);
      for (cl_uint i = 0; i < launch.arguments.size(); ++i)
        CL(clSetKernelArgSVMPointer)(
            kernel, i,
            reinterpret_cast<void *>(bindings[program.bufferIndex(launch.arguments[i].buffer)]));
      size_t local[3], global[3];
      for (int i = 0; i < 3; ++i)
        global[i] = (local[i] = launch.block[i]) * launch.grid[i];
      require(CL(clEnqueueNDRangeKernel)(runtime.queue, kernel, 3, nullptr, global, local, 0,
                                         nullptr, nullptr) == CL_SUCCESS &&
                  CL(clFinish)(runtime.queue) == CL_SUCCESS,
              "launching " + launch.entry);
      CL(clReleaseKernel)(kernel);
    }
  }
  double time(std::span<const Bindings>) override { throw DeviceError("this device only checks"); }

  const Runtime &runtime;
  const bundle::Program &program;
  cl_program linked;
};

struct OpenClDevice : Device {
  explicit OpenClDevice(const std::string &source) {
    const char *text = source.c_str();
    builtins = runtime.compiled(
        CL(clCreateProgramWithSource)(runtime.context, 1, &text, nullptr, nullptr));
  }
  const DeviceInfo &info() const override { return facts; }
  std::unique_ptr<Memory> allocate(uint64_t bytes) override {
    return std::make_unique<SharedMemory>(runtime.context, bytes);
  }
  std::unique_ptr<Executable> load(const bundle::Program &program) override {
    return std::make_unique<Kernels>(runtime, builtins, program);
  }

  Runtime runtime;
  DeviceInfo facts;
  cl_program builtins;
};

} // namespace

int main(int argc, char **argv) try {
  require(argc == 4, "reading the arguments");
  openCl.emplace(std::vector<std::string>{argv[1]});
  require(bool(*openCl), openCl->problem + ": loading");
  OpenClDevice device(readFile(argv[2]));
  bool allRight = true;
  for (const auto &[description, program] : bundle::read(argv[3]).points) {
    Tensors outputs;
    CheckResult result = runChecked(device, loadProgram(device, program),
                                    Problem::generated(description.workload, program), outputs);
    std::cout << description.caseName << ": " << (result.failure.empty() ? "ok" : result.failure)
              << '\n'
              << std::flush;
    allRight &= result.failure.empty();
  }
  return allRight ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 2;
}
