// Host code that is wrong on purpose, each in a process of its own, under the real loader.

#include "Catch.h"
#include "ConfigFixture.h"
#include "compiler/Compiler.h"
#include "runtime/xe/LevelZero.h"
#include "worker/Pool.h"

using namespace lh;

namespace {

/// A 16x16x32 product, with its buffers.
struct Host {
  explicit Host(const bundle::Program &program) {
    setenv("ZE_ENABLE_ALT_DRIVERS", simulatorPath().c_str(), 1);
    setenv("ZE_ENABLE_VALIDATION_LAYER", "1", 1);
    setenv("ZE_ENABLE_PARAMETER_VALIDATION", "1", 1);
    uint32_t one = 1;
    ze_driver_handle_t driver;
    ZE(zeInit, 0);
    ZE(zeDriverGet, &one, &driver);
    ZE(zeDeviceGet, driver, &one, &device);
    ze_context_desc_t contextDesc = {ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    ZE(zeContextCreate, driver, &contextDesc, &context);
    ze_command_queue_desc_t queueDesc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    ZE(zeCommandQueueCreate, context, device, &queueDesc, &queue);
    ze_command_list_desc_t listDesc = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
    ZE(zeCommandListCreate, context, device, &listDesc, &list);
    ze_event_pool_desc_t poolDesc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr,
                                     ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP, 1};
    ze_event_pool_handle_t pool;
    ZE(zeEventPoolCreate, context, &poolDesc, 1, &device, &pool);
    ze_event_desc_t eventDesc = {ZE_STRUCTURE_TYPE_EVENT_DESC};
    ZE(zeEventCreate, pool, &eventDesc, &event);

    const std::string &code = program.files.begin()->second;
    ze_module_desc_t moduleDesc = {ZE_STRUCTURE_TYPE_MODULE_DESC, nullptr,
                                   ZE_MODULE_FORMAT_IL_SPIRV, code.size(),
                                   reinterpret_cast<const uint8_t *>(code.data())};
    ze_module_handle_t module;
    ZE(zeModuleCreate, context, device, &moduleDesc, &module, nullptr);
    ze_kernel_desc_t kernelDesc = {ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, "matmul"};
    ZE(zeKernelCreate, module, &kernelDesc, &kernel);
    ZE(zeKernelSetGroupSize, kernel, 16, 1, 1);
    for (uint32_t i = 0; i < 3; ++i)
      bind(i, buffers[i] = allocate(bytes));
    ze_host_mem_alloc_desc_t hostDesc = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    ZE(zeMemAllocHost, context, &hostDesc, bytes, 64, &staging);
  }

  void *allocate(size_t size) const {
    ze_device_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    void *pointer;
    ZE(zeMemAllocDevice, context, &desc, size, 64, device, &pointer);
    return pointer;
  }
  void bind(uint32_t index, void *pointer) const {
    ZE(zeKernelSetArgumentValue, kernel, index, sizeof pointer, static_cast<void *>(&pointer));
  }
  void launch(ze_event_handle_t signal = nullptr) const {
    ze_group_count_t grid = {1, 1, 1};
    ZE(zeCommandListAppendLaunchKernel, list, kernel, &grid, signal, 0, nullptr);
  }
  void barrier() const { ZE(zeCommandListAppendBarrier, list, nullptr, 0, nullptr); }
  void copy(void *to, void *from, uint32_t waits = 0) {
    ZE(zeCommandListAppendMemoryCopy, list, to, from, bytes, nullptr, waits, &event);
  }
  void finish() {
    ZE(zeCommandListClose, list);
    ZE(zeCommandQueueExecuteCommandLists, queue, 1, &list, nullptr);
    ZE(zeCommandQueueSynchronize, queue, UINT64_MAX);
  }

  static constexpr size_t bytes = 1024;
  ze_device_handle_t device;
  ze_context_handle_t context;
  ze_command_queue_handle_t queue;
  ze_command_list_handle_t list;
  ze_event_handle_t event;
  ze_kernel_handle_t kernel;
  void *buffers[3], *staging;
};

/// What the process said as it failed; empty if it did not.
std::string outcomeOf(const std::function<void(Host &)> &commands) {
  static const bundle::Program program = [] {
    ConfigFixture fixture;
    Point point =
        fixture.load("workload: {sizes: 16x16x32}\nparams: {wg_tile: 16x16, sg_tile: 16x16}")
            .find("");
    point.parts.all[0].stages.pop_back();
    return compile({targetOf(*point.schedule), {}, point.parts.all[0]});
  }();
  return runInWorkers(1, 1, 60,
                      [&](size_t) {
                        Host host(program);
                        commands(host);
                        host.finish();
                        return Json();
                      })
      .front()
      .failure;
}

} // namespace

TEST_CASE("commands that a barrier or an event orders, or that only read, pass") {
  CHECK(outcomeOf([](Host &host) {
          host.launch();
          host.barrier();
          host.copy(host.staging, host.buffers[2]);
        }).empty());
  CHECK(outcomeOf([](Host &host) {
          host.launch(host.event);
          host.copy(host.staging, host.buffers[2], 1);
        }).empty());
  CHECK(outcomeOf([](Host &host) {
          host.launch();
          host.copy(host.staging, host.buffers[0]);
        }).empty());
}

TEST_CASE("a missing barrier is a race") {
  CHECK_HAS(outcomeOf([](Host &host) {
              host.launch();
              host.copy(host.staging, host.buffers[2]);
            }),
            "a race: a copy of 1024 bytes follows the launch of 'matmul' with no barrier");
  CHECK_HAS(outcomeOf([](Host &host) {
              host.copy(host.buffers[1], host.staging);
              host.launch();
            }),
            "a race: the launch of 'matmul' follows a copy");
  CHECK_HAS(outcomeOf([](Host &host) {
              host.launch();
              host.copy(host.buffers[0], host.staging);
            }),
            "a race");
  CHECK_HAS(outcomeOf([](Host &host) {
              host.launch();
              host.launch();
            }),
            "a race: the launch of 'matmul' follows the launch");
}

TEST_CASE("memory is used only as the specification allows") {
  CHECK_HAS(outcomeOf([](Host &host) { static_cast<volatile char *>(host.buffers[2])[5] = 1; }),
            "the host touched device memory, at byte 5 of a buffer of 1024 bytes");
  CHECK_HAS(outcomeOf([](Host &host) {
              ZE(zeMemFree, host.context, host.buffers[0]);
              host.copy(host.staging, host.buffers[0]);
            }),
            "did not allocate, or has freed");
  CHECK_HAS(outcomeOf([](Host &host) {
              host.bind(2, host.allocate(1000));
              host.launch();
            }),
            "of argument 2, which has 1000 bytes");
  CHECK_HAS(outcomeOf([](Host &host) {
              host.bind(0, static_cast<char *>(host.allocate(2048)) + 16);
              host.launch();
            }),
            "the base address must be a multiple of 64");
  CHECK_HAS(outcomeOf([](Host &host) { host.allocate(uint64_t{1} << 32); }),
            "ZE_RESULT_ERROR_UNSUPPORTED_SIZE");
}

TEST_CASE("the validation layer is on") {
  CHECK_HAS(outcomeOf([](Host &host) {
              ZE(zeCommandListAppendLaunchKernel, host.list, host.kernel, nullptr, nullptr, 0,
                 nullptr);
            }),
            "ZE_RESULT_ERROR_INVALID_NULL_POINTER");
}

TEST_CASE("the shipped simulator's clock stands still") {
  CHECK_HAS(outcomeOf([](Host &host) {
              host.launch(host.event);
              host.finish();
              ze_kernel_timestamp_result_t stamps;
              ZE(zeEventQueryKernelTimestamp, host.event, &stamps);
              throw std::runtime_error(
                  cat("ticks: ", stamps.global.kernelEnd - stamps.global.kernelStart));
            }),
            "ticks: 0");
}
