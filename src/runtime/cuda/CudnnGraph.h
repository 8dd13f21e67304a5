// A graph of ops for cuDNN 9, made by its backend interface. The numbers are from cudnn_graph.h.
#pragma once

#include "runtime/cuda/Stream.h"
#include "workload/Task.h"

namespace lh::cuda::cudnn {

/// The library, with a handle that works on a stream.
struct Api {
  /// Throws `Error` if the library is missing.
  explicit Api(const Stream &stream);

  /// Throws `Unsupported` if the library refuses the arguments, and else `DeviceError`.
  template <typename... Arguments>
  void call(const char *symbol, Arguments... arguments) const {
    check(library.require<int(Arguments...)>(symbol)(arguments...), symbol);
  }
  void check(int status, const char *symbol) const;

  const Stream &stream;
  Library library;
  Handle handle = nullptr;
};

/// Throws `Unsupported` for a type that the library lacks.
int dataTypeOf(DType type);

using Descriptor = std::shared_ptr<void>;

/// A descriptor's attribute with its values.
struct Attribute {
  /// `type` is a cudnnBackendAttributeType_t.
  template <typename T>
  Attribute(int name, int type, const std::vector<T> &values)
      : name(name), type(type), count(std::ssize(values)),
        bytes(reinterpret_cast<const char *>(values.data()), values.size() * sizeof(T)) {}
  template <typename T>
  Attribute(int name, int type, T value) : Attribute(name, type, std::vector<T>{value}) {}
  Attribute(int name, const std::vector<int64_t> &values);
  Attribute(int name, const Descriptor &descriptor);

  int name, type;
  int64_t count;
  std::string bytes;
};
enum AttributeType { DataType = 1, Float = 4, Double = 5 };

struct GraphTensor {
  Descriptor descriptor;
  std::vector<int64_t> shape;
};

class Graph {
public:
  explicit Graph(const Api &api) : api(api) {}

  /// The workload's tensor of that index: the inputs come first, and then the output. Without
  /// strides it is dense and row-major.
  GraphTensor buffer(size_t index, DType type, const std::vector<int64_t> &shape,
                     const std::vector<int64_t> &strides = {});
  /// One that never reaches memory.
  GraphTensor temporary(DType type, const std::vector<int64_t> &shape);
  /// Of four dimensions.
  GraphTensor scalar(DType type, double value);

  /// Of a cudnnBackendDescriptorType_t. It lasts as long as what this graph becomes.
  Descriptor describe(int kind, const std::vector<Attribute> &attributes);
  void addOp(int kind, const std::vector<Attribute> &attributes);

  /// These three return `result`. A mode is a cudnnPointwiseMode_t or a cudnnReduceTensorOp_t.
  GraphTensor pointwise(int mode, DType computed, const std::vector<GraphTensor> &inputs,
                        const GraphTensor &result, std::optional<int64_t> axis = std::nullopt);
  GraphTensor reduce(int mode, const GraphTensor &input, const GraphTensor &result);
  GraphTensor matmul(const GraphTensor &a, const GraphTensor &b, const GraphTensor &result);

  /// The first few choices of the library's heuristics that it can build.
  std::vector<std::unique_ptr<Executable>> build(size_t most);

private:
  class Plan;
  enum class Storage { Buffer, Temporary, Scalar };
  GraphTensor tensorOf(int64_t id, Storage storage, DType type, const std::vector<int64_t> &shape,
                       const std::vector<int64_t> &strides);
  std::vector<Descriptor> engineChoices(const Descriptor &whole, int heuristic);

  const Api &api;
  std::vector<Descriptor> kept;
  std::vector<Handle> ops;
  /// A buffer's id is its index.
  std::vector<int64_t> buffers;
  std::map<int64_t, std::array<std::byte, 8>> scalars;
  int64_t nextId = 1000;
};

} // namespace lh::cuda::cudnn
