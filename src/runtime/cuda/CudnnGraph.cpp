#include "runtime/cuda/CudnnGraph.h"

namespace lh::cuda::cudnn {
namespace {

enum OtherAttributeType {
  LibraryHandle = 0,
  Boolean = 2,
  Int64 = 3,
  Pointer = 6,
  HeuristicMode = 8,
  PointwiseMode = 14,
  OfDescriptor = 15,
  ReductionMode = 18
};

Descriptor emptyDescriptor(const Api &api, int kind) {
  Handle handle = nullptr;
  api.call("cudnnBackendCreateDescriptor", kind, &handle);
  return {handle, api.library.require<int(Handle)>("cudnnBackendDestroyDescriptor")};
}

Descriptor finishedDescriptor(const Api &api, int kind, const std::vector<Attribute> &attributes) {
  Descriptor descriptor = emptyDescriptor(api, kind);
  for (const Attribute &attribute : attributes)
    api.call("cudnnBackendSetAttribute", descriptor.get(), attribute.name, attribute.type,
             attribute.count, attribute.bytes.data());
  api.call("cudnnBackendFinalize", descriptor.get());
  return descriptor;
}

} // namespace

Api::Api(const Stream &stream) : stream(stream), library({"libcudnn.so.9"}) {
  if (!library)
    throw Error(ExitCode::Missing,
                cat("baseline 'cudnn' is missing (", library.problem,
                    "); install cuDNN 9 and put its folder in LD_LIBRARY_PATH, or say "
                    "--set 'baselines=[]'"));
  call("cudnnCreate", &handle);
  call("cudnnSetStream", handle, stream.handle);
}

void Api::check(int status, const char *symbol) const {
  if (status == 0)
    return;
  std::array<char, 512> detail = {};
  library.require<void(char *, size_t)>("cudnnGetLastErrorString")(detail.data(), detail.size());
  std::string message =
      cat(symbol, " gave ", library.require<const char *(int)>("cudnnGetErrorString")(status), ": ",
          trim(detail.data()));
  constexpr int firstRefusal = 2000, executionFailed = 5000;
  if (status >= firstRefusal && status < executionFailed)
    throw Unsupported(message);
  throw DeviceError(message);
}

int dataTypeOf(DType type) {
  static const std::map<DType, int> numbers = {
      {DType::F32, 0},  {DType::F64, 1}, {DType::F16, 2},     {DType::I8, 3},     {DType::I32, 4},
      {DType::BF16, 9}, {DType::I1, 11}, {DType::F8E4M3, 12}, {DType::F8E5M2, 13}};
  if (!numbers.contains(type))
    throw Unsupported("it has no type " + nameOf(type));
  return numbers.at(type);
}

Attribute::Attribute(int name, const std::vector<int64_t> &values)
    : Attribute(name, Int64, values) {}
Attribute::Attribute(int name, const Descriptor &descriptor)
    : Attribute(name, OfDescriptor, descriptor.get()) {}

Descriptor Graph::describe(int kind, const std::vector<Attribute> &attributes) {
  return kept.emplace_back(finishedDescriptor(api, kind, attributes));
}

void Graph::addOp(int kind, const std::vector<Attribute> &attributes) {
  ops.push_back(describe(kind, attributes).get());
}

GraphTensor Graph::tensorOf(int64_t id, Storage storage, DType type,
                            const std::vector<int64_t> &shape,
                            const std::vector<int64_t> &strides) {
  enum { Tensor = 17, Alignment = 900, Type, Shape, Strides, Id = 906, IsVirtual, IsByValue };
  return {describe(Tensor, {{Alignment, Int64, int64_t{16}},
                            {Type, DataType, dataTypeOf(type)},
                            {Shape, shape},
                            {Strides, strides.empty() ? denseStridesOf(shape) : strides},
                            {Id, Int64, id},
                            {IsVirtual, Boolean, uint8_t{storage == Storage::Temporary}},
                            {IsByValue, Boolean, uint8_t{storage == Storage::Scalar}}}),
          shape};
}

GraphTensor Graph::buffer(size_t index, DType type, const std::vector<int64_t> &shape,
                          const std::vector<int64_t> &strides) {
  return tensorOf(buffers.emplace_back(index), Storage::Buffer, type, shape, strides);
}

GraphTensor Graph::temporary(DType type, const std::vector<int64_t> &shape) {
  return tensorOf(nextId++, Storage::Temporary, type, shape, {});
}

GraphTensor Graph::scalar(DType type, double value) {
  storeValue(type, value, scalars[nextId].data());
  return tensorOf(nextId++, Storage::Scalar, type, {1, 1, 1, 1}, {});
}

GraphTensor Graph::pointwise(int mode, DType computed, const std::vector<GraphTensor> &inputs,
                             const GraphTensor &result, std::optional<int64_t> axis) {
  enum { Function = 0, Mode = 0, Precision = 1, Axis = 9 };
  enum { Op = 13, ItsFunction = 750, First, Second, Result, Third = 758 };
  std::vector<Attribute> function = {{Mode, PointwiseMode, mode},
                                     {Precision, DataType, dataTypeOf(computed)}};
  if (axis)
    function.emplace_back(Axis, Int64, *axis);
  std::vector<Attribute> op = {{ItsFunction, describe(Function, function)},
                               {Result, result.descriptor}};
  for (size_t i = 0; i < inputs.size(); ++i)
    op.emplace_back(std::array{First, Second, Third}.at(i), inputs[i].descriptor);
  addOp(Op, op);
  return result;
}

GraphTensor Graph::reduce(int mode, const GraphTensor &input, const GraphTensor &result) {
  enum { Function = 21, Mode = 1600, Precision };
  enum { Op = 22, Input = 1610, Result, ItsFunction };
  Descriptor function = describe(
      Function, {{Mode, ReductionMode, mode}, {Precision, DataType, dataTypeOf(DType::F32)}});
  addOp(Op, {{ItsFunction, function}, {Input, input.descriptor}, {Result, result.descriptor}});
  return result;
}

GraphTensor Graph::matmul(const GraphTensor &a, const GraphTensor &b, const GraphTensor &result) {
  enum { Function = 18, Precision = 1500 };
  enum { Op = 19, A = 1520, B, Result, ItsFunction };
  addOp(Op, {{ItsFunction, describe(Function, {{Precision, DataType, dataTypeOf(DType::F32)}})},
             {A, a.descriptor},
             {B, b.descriptor},
             {Result, result.descriptor}});
  return result;
}

class Graph::Plan final : public StreamWork {
public:
  Plan(const Graph &whole, const Descriptor &choice) : StreamWork(whole.api.stream), graph(whole) {
    enum { Kind = 5, ItsHandle = 400, Choice, WorkspaceBytes };
    plan = graph.describe(Kind, {{ItsHandle, LibraryHandle, graph.api.handle}, {Choice, choice}});
    int64_t bytes = 0, count = 0;
    graph.api.call("cudnnBackendGetAttribute", plan.get(), int{WorkspaceBytes}, Int64, int64_t{1},
                   &count, &bytes);
    workspace = std::make_unique<DeviceMemory>(std::max<int64_t>(bytes, 1));
  }

private:
  void enqueue(const Bindings &bindings) override {
    std::vector<int64_t> ids = graph.buffers;
    std::vector<uint64_t> addresses;
    addresses.reserve(ids.size() + graph.scalars.size());
    for (int64_t index : graph.buffers)
      addresses.push_back(bindings.at(index));
    for (const auto &[id, value] : graph.scalars) {
      ids.push_back(id);
      addresses.push_back(reinterpret_cast<uint64_t>(value.data()));
    }
    enum { Arguments = 16, Ids = 1000, Addresses, Workspace = 1003 };
    Descriptor arguments = finishedDescriptor(
        graph.api, Arguments,
        {{Ids, ids}, {Addresses, Pointer, addresses}, {Workspace, Pointer, workspace->address()}});
    try {
      graph.api.call("cudnnBackendExecute", graph.api.handle, plan.get(), arguments.get());
    } catch (const Unsupported &refusal) {
      throw DeviceError(refusal.what()); // too late to decline: a capture may be under way
    }
  }

  Graph graph;
  Descriptor plan;
  std::unique_ptr<DeviceMemory> workspace;
};

std::vector<Descriptor> Graph::engineChoices(const Descriptor &whole, int heuristic) {
  enum { Choice = 3, Heuristics = 4, Mode = 200, ItsGraph, Results };
  Descriptor heuristics =
      describe(Heuristics, {{Mode, HeuristicMode, heuristic}, {ItsGraph, whole}});
  int64_t count = 0;
  std::vector<Handle> handles;
  auto query = [&] {
    api.call("cudnnBackendGetAttribute", heuristics.get(), int{Results}, OfDescriptor,
             int64_t{std::ssize(handles)}, &count, handles.data());
  };
  query();
  std::vector<Descriptor> choices;
  while (std::ssize(choices) < count)
    handles.push_back(choices.emplace_back(emptyDescriptor(api, Choice)).get());
  query();
  choices.resize(count);
  kept.insert(kept.end(), choices.begin(), choices.end());
  return choices;
}

std::vector<std::unique_ptr<Executable>> Graph::build(size_t most) {
  enum { Kind = 15, ItsHandle = 800, Ops };
  constexpr int usualHeuristic = 3, fallbackHeuristic = 2;
  Descriptor whole =
      describe(Kind, {{ItsHandle, LibraryHandle, api.handle}, {Ops, OfDescriptor, ops}});
  std::vector<std::unique_ptr<Executable>> plans;
  std::string refusal = "it has no engine for this workload";
  for (int heuristic : {usualHeuristic, fallbackHeuristic}) {
    for (const Descriptor &choice : engineChoices(whole, heuristic)) {
      try {
        if (plans.size() < most)
          plans.push_back(std::make_unique<Plan>(*this, choice));
      } catch (const Unsupported &error) {
        refusal = error.what();
      }
    }
    if (!plans.empty())
      return plans;
  }
  throw Unsupported(refusal);
}

} // namespace lh::cuda::cudnn
