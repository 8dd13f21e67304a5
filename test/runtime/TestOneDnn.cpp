// Poses as a oneDNN that is built for GPUs on Level Zero. It numbers them backwards and computes
// nothing. By its timestamps, a call takes as many microseconds as its GPU has engines.

#include "runtime/vendors/OneDnnGpu.h"

#include <algorithm>
#include <level_zero/ze_api.h>

namespace {

constexpr int gpuEngine = 2, invalidArguments = 2, withProfiling = 4;
constexpr unsigned onSycl = 512, onLevelZero = 1024;

std::vector<ze_device_handle_t> gpus() {
  ze_driver_handle_t driver = nullptr;
  uint32_t drivers = 1, count = 8;
  std::vector<ze_device_handle_t> devices(count);
  if (zeInit(0) || zeDriverGet(&drivers, &driver) || zeDeviceGet(driver, &count, devices.data()))
    return {};
  return {devices.rend() - count, devices.rend()};
}

uint64_t nanosecondsOfCall = 0;
int calls = 0;

} // namespace

#define DOES_NOTHING(name)                                                                         \
  int dnnl_##name() { return 0; }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

const lh::vendors::OneDnnVersion *dnnl_version() {
  static const lh::vendors::OneDnnVersion version = {3, 13, 0, "", onSycl, onLevelZero};
  return &version;
}

size_t dnnl_engine_get_count(int kind) { return kind == gpuEngine ? gpus().size() : 0; }

int dnnl_engine_create(ze_device_handle_t *engine, int kind, size_t index) {
  if (index >= dnnl_engine_get_count(kind))
    return invalidArguments;
  *engine = gpus()[index];
  return 0;
}

int dnnl_ze_interop_engine_get_device(ze_device_handle_t engine, ze_device_handle_t *device) {
  *device = engine;
  return 0;
}

int dnnl_stream_create(void **, ze_device_handle_t engine, int flags) {
  ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES,
                                       .type = ZE_DEVICE_TYPE_GPU};
  zeDeviceGetProperties(engine, &properties);
  nanosecondsOfCall =
      uint64_t{1000} * properties.numSubslicesPerSlice * properties.numEUsPerSubslice;
  return flags & withProfiling ? 0 : invalidArguments;
}

int dnnl_memory_map_data(void *, void **data) {
  static std::vector<char> bytes(1 << 20);
  *data = bytes.data();
  return 0;
}

int dnnl_primitive_execute() {
  ++calls;
  return 0;
}

int dnnl_query_profiling_data(void *, int, int *count, uint64_t *entries) {
  *count = calls;
  if (entries)
    std::fill_n(entries, calls, nanosecondsOfCall);
  return 0;
}

int dnnl_reset_profiling() {
  calls = 0;
  return 0;
}

DOES_NOTHING(engine_destroy)
DOES_NOTHING(stream_destroy)
DOES_NOTHING(stream_wait)
DOES_NOTHING(memory_create)
DOES_NOTHING(memory_destroy)
DOES_NOTHING(memory_unmap_data)
DOES_NOTHING(memory_desc_create_with_strides)
DOES_NOTHING(memory_desc_destroy)
DOES_NOTHING(post_ops_create)
DOES_NOTHING(post_ops_destroy)
DOES_NOTHING(primitive_attr_create)
DOES_NOTHING(primitive_attr_destroy)
DOES_NOTHING(primitive_attr_set_post_ops)
DOES_NOTHING(matmul_primitive_desc_create)
DOES_NOTHING(primitive_desc_destroy)
DOES_NOTHING(primitive_create)
DOES_NOTHING(primitive_destroy)
}
// NOLINTEND(readability-identifier-naming)
