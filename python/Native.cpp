// lh._native: the C interface on DLPack's tensors. What depends on a tensor's library is asked of
// a `place`, which lh/places.py describes.

#include "OpenMp.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <vector>

namespace nb = nanobind;

namespace lh::python {
namespace {

using Array = nb::ndarray<nb::ro>;
using Code = nb::dlpack::dtype_code;

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void check(lh_status status) {
  if (status != LH_OK)
    throw Error(lh_last_error());
}

struct ElementType {
  const char *name;
  Code code;
  int bits;
};

/// In the order of `lh_dtype`.
constexpr std::array<ElementType, LH_F8E5M2FNUZ + 1> elementTypes = {{
    {"f64", Code::Float, 64},
    {"f32", Code::Float, 32},
    {"f16", Code::Float, 16},
    {"bf16", Code::Bfloat, 16},
    {"f8e4m3", Code::Float8_E4M3FN, 8},
    {"f8e5m2", Code::Float8_E5M2, 8},
    {"i8", Code::Int, 8},
    {"i32", Code::Int, 32},
    {"i16", Code::Int, 16},
    {"i64", Code::Int, 64},
    {"i1", Code::Bool, 8},
    {"f8e4m3fnuz", Code::Float8_E4M3FNUZ, 8},
    {"f8e5m2fnuz", Code::Float8_E5M2FNUZ, 8},
}};

/// An unsigned integer stands, bit for bit, for a signless one or for a float that NumPy lacks.
lh_dtype typeOf(const Array &array, const lh_declaration &declared) {
  auto code = static_cast<Code>(array.dtype().code);
  int bits = array.dtype().bits;
  const ElementType &wanted = elementTypes[declared.tensor.dtype];
  if (code == Code::UInt && bits == wanted.bits && wanted.code != Code::Float &&
      wanted.code != Code::Bool)
    return declared.tensor.dtype;
  for (size_t i = 0; i < elementTypes.size(); ++i)
    if (elementTypes[i].code == code && elementTypes[i].bits == bits)
      return static_cast<lh_dtype>(i);
  throw Error(std::string("'") + declared.name + "' must be of " + wanted.name);
}

bool isHost(const Array &array) {
  return array.device_type() == nb::device::cpu::value ||
         array.device_type() == nb::device::cuda_host::value ||
         array.device_type() == nb::device::rocm_host::value;
}

bool isDenseAndAligned(const Array &array) {
  if (array.size() == 0)
    return true;
  int64_t stride = 1;
  for (size_t i = array.ndim(); i-- > 0; stride *= array.shape_ptr()[i])
    if (array.shape(i) != 1 && array.stride(i) != stride)
      return false;
  constexpr size_t gpuAlignment = 64;
  size_t alignment = isHost(array) ? array.itemsize() : gpuAlignment;
  return reinterpret_cast<uintptr_t>(array.data()) % alignment == 0;
}

/// The thread's own. It is kept, since fresh pages would cost more than most kernels do.
void *hostWorkspace(size_t bytes) {
  thread_local std::unique_ptr<void, void (*)(void *)> memory(nullptr, std::free);
  thread_local size_t capacity = 0;
  if (bytes > capacity) {
    constexpr size_t hugePage = 2 << 20;
    memory.reset();
    capacity = 0;
    size_t wanted = (bytes + bytes / 4 + hugePage - 1) / hugePage * hugePage;
    memory.reset(std::aligned_alloc(hugePage, wanted));
    if (!memory)
      throw Error("there is no memory for a workspace of " + std::to_string(bytes) + " bytes");
    madvise(memory.get(), wanted, MADV_HUGEPAGE);
    capacity = wanted;
  }
  return memory.get();
}

/// A place's members, each looked up once.
struct Place {
  Place(nb::object exported, nb::object dense, nb::object empty, nb::object queue, int gpu)
      : exported(std::move(exported)), dense(std::move(dense)), empty(std::move(empty)),
        queue(std::move(queue)), gpu(gpu) {}

  void *currentQueue() const { return reinterpret_cast<void *>(nb::cast<uintptr_t>(queue())); }

  nb::object exported, dense, empty, queue;
  /// -1 for the host.
  int gpu;
};

/// Tensors as the C interface takes them, and what keeps their memory.
class Tensors {
public:
  explicit Tensors(size_t count) {
    plain.reserve(count);
    arrays.reserve(count);
  }

  enum class Use { Read, Write };

  void add(const Place &place, nb::handle tensor, const lh_declaration &declared, Use use) {
    auto refuse = [&](const char *cause) {
      throw Error(std::string("'") + declared.name + "' " + cause);
    };
    Array &array = arrays.emplace_back();
    if (!take(place.exported(tensor), array, use) || !isDenseAndAligned(array)) {
      const char *type = elementTypes[declared.tensor.dtype].name;
      nb::object dense = place.dense(tensor, type, use == Use::Read);
      if (!take(place.exported(dense), array, use) || !isDenseAndAligned(array))
        refuse(use == Use::Read ? "must be a tensor that has __dlpack__"
                                : "must be a tensor that is contiguous, aligned and writable");
    }
    if ((isHost(array) ? -1 : array.device_id()) != place.gpu)
      refuse("is on another device than the first input; move all to one");
    if (array.ndim() > LH_MAX_RANK)
      refuse("has too many dimensions");
    lh_tensor &added = plain.emplace_back();
    added.data = const_cast<void *>(array.data());
    added.dtype = typeOf(array, declared);
    added.rank = static_cast<int32_t>(array.ndim());
    std::copy_n(array.shape_ptr(), array.ndim(), added.shape);
  }

  std::vector<lh_tensor> plain;

private:
  static bool take(nb::handle tensor, Array &array, Use use) {
    if (tensor.is_none())
      return false;
    if (use == Use::Read)
      return nb::try_cast(tensor, array, /*convert=*/false);
    nb::ndarray<> writable;
    if (!nb::try_cast(tensor, writable, /*convert=*/false))
      return false;
    array = Array(writable);
    return true;
  }

  std::vector<Array> arrays;
};

void requireCount(size_t given, std::span<const lh_declaration> declared, const char *role) {
  if (given == declared.size())
    return;
  std::string names;
  for (const lh_declaration &each : declared)
    names += (names.empty() ? "" : ", ") + std::string(each.name);
  throw Error("the kernel takes " + std::to_string(declared.size()) + " " + role + "(s) (" + names +
              "), and was given " + std::to_string(given));
}

nb::tuple shapeOf(const lh_tensor &tensor) {
  nb::list shape;
  for (int64_t size : std::span(tensor.shape, tensor.rank))
    shape.append(size);
  return nb::tuple(shape);
}

class Handle {
public:
  static Handle open(const char *folder, const char *point, const char *device, bool hostMemory) {
    lh_options options = {point, device, nullptr, nullptr, hostMemory};
    lh_kernel *kernel = nullptr;
    nb::gil_scoped_release released;
    check(lh_open(folder, &options, &kernel));
    return Handle(kernel);
  }

  Handle bind(const Place &place, const nb::tuple &given) const {
    std::vector<lh_declaration> declared;
    std::ranges::copy_if(inputs, std::back_inserter(declared), &lh_declaration::constant);
    auto tensors = std::make_shared<Tensors>(take(place, given, declared, "constant"));
    void *queue = place.currentQueue();
    lh_kernel *bound = nullptr;
    {
      nb::gil_scoped_release released;
      check(lh_bind_constants(kernel.get(), tensors->plain.data(), queue, &bound));
    }
    Handle result(bound);
    result.constants = std::move(tensors);
    return result;
  }

  /// `results` is a tuple of the caller's outputs, or None.
  nb::object call(const Place &place, const nb::tuple &given, nb::object results) const {
    Tensors read = take(place, given, inputs, "input"), written(outputs.size());
    std::vector<lh_tensor> wanted(outputs.size());
    size_t bytes = 0;
    check(lh_infer(kernel.get(), read.plain.data(), wanted.data(), &bytes));
    if (results.is_none()) {
      nb::list fresh;
      for (const lh_tensor &tensor : wanted)
        fresh.append(place.empty(shapeOf(tensor), elementTypes[tensor.dtype].name));
      results = nb::tuple(fresh);
    }
    requireCount(nb::len(results), outputs, "output");
    for (size_t i = 0; nb::handle result : nb::borrow<nb::tuple>(results))
      written.add(place, result, outputs[i++], Tensors::Use::Write);

    // A GPU's allocator hands it on only to work that is later in the same queue.
    Array onGpu;
    if (bytes > 0 && place.gpu >= 0)
      onGpu = nb::cast<Array>(place.exported(place.empty(nb::make_tuple(bytes), "i8")));
    void *workspace = onGpu.is_valid() ? const_cast<void *>(onGpu.data()) : hostWorkspace(bytes);
    void *queue = place.currentQueue();
    {
      nb::gil_scoped_release released;
      check(lh_launch(kernel.get(), read.plain.data(), written.plain.data(), workspace, bytes,
                      queue));
    }
    return results;
  }

private:
  explicit Handle(lh_kernel *opened)
      : kernel(opened, lh_close), inputs(lh_input_count(opened)), outputs(lh_output_count(opened)) {
    for (size_t i = 0; i < inputs.size(); ++i)
      check(lh_input(opened, i, &inputs[i]));
    for (size_t i = 0; i < outputs.size(); ++i)
      check(lh_output(opened, i, &outputs[i]));
  }

  static Tensors take(const Place &place, const nb::tuple &given,
                      std::span<const lh_declaration> declared, const char *role) {
    requireCount(given.size(), declared, role);
    Tensors tensors(declared.size());
    for (size_t i = 0; nb::handle tensor : given)
      tensors.add(place, tensor, declared[i++], Tensors::Use::Read);
    return tensors;
  }

  std::shared_ptr<Tensors> constants;
  std::shared_ptr<lh_kernel> kernel;
  std::vector<lh_declaration> inputs, outputs;
};

} // namespace
} // namespace lh::python

// NOLINTNEXTLINE(readability-identifier-naming, performance-unnecessary-value-param)
NB_MODULE(_native, module) {
  using namespace lh::python;
  // Kernels live in other libraries' caches until the interpreter ends.
  nb::set_leak_warnings(false);
  nb::exception<Error> error(module, "Error");
  error.attr("__module__") = "lh";
  error.attr("__doc__") = "Bad input, a missing device, or a compiler or kernel that failed.";
  module.attr("version") = lh_version();
  module.def("openmp_threads_of", [](const char *library) {
    return reinterpret_cast<uintptr_t>(openMpThreadsOf(library));
  });
  nb::class_<Place>(module, "Place")
      .def(nb::init<nb::object, nb::object, nb::object, nb::object, int>());
  nb::class_<Handle>(module, "Handle")
      .def_static("open", &Handle::open)
      .def("bind", &Handle::bind)
      .def("call", &Handle::call, nb::arg(), nb::arg(), nb::arg().none());
}
