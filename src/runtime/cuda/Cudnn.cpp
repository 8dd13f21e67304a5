// The shipped workloads as cuDNN computes them. The numbers are from cudnn_graph.h and cudnn_ops.h.

#include "runtime/cuda/Cudnn.h"

#include <algorithm>
#include <cmath>

namespace lh::cuda::cudnn {
namespace {

/// The graphs have no op for a softmax by itself.
class SoftmaxCall final : public StreamWork {
public:
  SoftmaxCall(const Api &api, const TensorSpec &x) : StreamWork(api.stream), api(api) {
    if (x.elements() > INT32_MAX)
      throw Unsupported("its sizes are 32-bit");
    constexpr int rowMajor = 0;
    Handle handle = nullptr;
    api.call("cudnnCreateTensorDescriptor", &handle);
    layout = {handle, api.library.require<int(Handle)>("cudnnDestroyTensorDescriptor")};
    api.call("cudnnSetTensor4dDescriptor", handle, rowMajor, dataTypeOf(x.type), int(x.shape[0]),
             int(x.shape[1]), 1, 1);
  }

private:
  void enqueue(const Bindings &bindings) override {
    constexpr int accurate = 1, ofEachRow = 0;
    float one = 1, zero = 0;
    api.call("cudnnSoftmaxForward", api.handle, accurate, ofEachRow, &one, layout.get(),
             bindings[0], &zero, layout.get(), bindings[1]);
  }

  const Api &api;
  Descriptor layout;
};

Candidates softmax(const Api &api, const Workload &workload) {
  TensorSpec x = workload.inputs().front();
  if (bytesOf(x.type) == 1)
    throw Unsupported("its softmax takes no 8-bit floats");
  Candidates candidates;
  candidates.push_back(std::make_unique<SoftmaxCall>(api, x));
  return candidates;
}

/// With a bias it is a layer norm, and without an RMS norm.
Candidates norm(const Api &api, const Workload &workload) {
  enum { Op = 29, Mode = 2000, Phase, X, Scale = 2005, Bias, Epsilon, Result = 2013 };
  constexpr int modeType = 27, phaseType = 28, layerNorm = 0, rmsNorm = 4, inference = 0;
  std::vector<TensorSpec> inputs = workload.inputs();
  bool hasBias = inputs.size() == 3;
  int64_t rows = inputs[0].shape[0], columns = inputs[0].shape[1];
  Graph graph(api);
  auto buffer = [&](size_t index, int64_t count) {
    return graph
        .buffer(index, inputs[0].type, {count, columns, 1, 1}, {columns, 1, columns, columns})
        .descriptor;
  };
  std::vector<Attribute> op = {
      {Mode, modeType, hasBias ? layerNorm : rmsNorm},
      {Phase, phaseType, inference},
      {X, buffer(0, rows)},
      {Scale, buffer(1, 1)},
      {Epsilon, graph.scalar(DType::F32, workload.keys.at("epsilon")).descriptor},
      {Result, buffer(inputs.size(), rows)}};
  if (hasBias)
    op.emplace_back(Bias, buffer(2, 1));
  graph.addOp(Op, op);
  return graph.build(2);
}

enum Pointwise { Add = 0, Times = 1, Divide = 6, Subtract = 9, Exp = 13, Log = 15 };
enum OfMasks { AtLeast = 303, Index = 501, Select = 601 };

/// The library skips masked tiles only where it meets these very ops.
GraphTensor maskFuture(Graph &graph, const GraphTensor &scores) {
  auto next = [&](DType type) { return graph.temporary(type, scores.shape); };
  int64_t queries = scores.shape[2], keys = scores.shape[3];
  GraphTensor last = graph.pointwise(Index, DType::F32, {scores}, next(DType::I32), 2);
  GraphTensor key = graph.pointwise(Index, DType::F32, {scores}, next(DType::I32), 3);
  if (keys != queries) {
    last = graph.pointwise(Add, DType::I32, {last, graph.scalar(DType::I32, double(keys))},
                           next(DType::I32));
    last = graph.pointwise(Subtract, DType::I32, {last, graph.scalar(DType::I32, double(queries))},
                           next(DType::I32));
  }
  GraphTensor isSeen = graph.pointwise(AtLeast, DType::I1, {last, key}, next(DType::I1));
  return graph.pointwise(Select, DType::F32, {scores, graph.scalar(DType::F32, -HUGE_VAL), isSeen},
                         next(DType::F32));
}

GraphTensor weightsOf(Graph &graph, const GraphTensor &scores, DType type) {
  constexpr int sum = 0, maximum = 3;
  auto whole = [&] { return graph.temporary(DType::F32, scores.shape); };
  auto perQuery = [&] {
    return graph.temporary(DType::F32, {scores.shape[0], scores.shape[1], scores.shape[2], 1});
  };
  GraphTensor largest = graph.reduce(maximum, scores, perQuery());
  GraphTensor lowered = graph.pointwise(Subtract, DType::F32, {scores, largest}, whole());
  GraphTensor powers = graph.pointwise(Exp, DType::F32, {lowered}, whole());
  GraphTensor total = graph.reduce(sum, powers, perQuery());
  // Only training uses this statistic, but it is part of the pattern that the library fuses.
  GraphTensor logarithm = graph.pointwise(Log, DType::F32, {total}, perQuery());
  graph.pointwise(Add, DType::F32, {largest, logarithm}, perQuery());
  return graph.pointwise(Divide, DType::F32, {powers, total}, graph.temporary(type, scores.shape));
}

Candidates attention(const Api &api, const Workload &workload) {
  std::vector<TensorSpec> inputs = workload.inputs();
  DType type = inputs[0].type;
  if (bytesOf(type) != 2)
    throw Unsupported("its attention is set up for f16 and bf16");
  const std::vector<int64_t> &queries = inputs[0].shape;
  std::vector<int64_t> keys = inputs[1].shape, keyStrides = denseStridesOf(keys);
  std::swap(keys[2], keys[3]);
  std::swap(keyStrides[2], keyStrides[3]);
  std::vector<int64_t> shape = {queries[0], queries[1], queries[2], keys[3]};

  Graph graph(api);
  GraphTensor scores =
      graph.matmul(graph.buffer(0, type, queries), graph.buffer(1, type, keys, keyStrides),
                   graph.temporary(DType::F32, shape));
  scores = graph.pointwise(Times, DType::F32,
                           {scores, graph.scalar(DType::F32, 1 / std::sqrt(queries[3]))},
                           graph.temporary(DType::F32, shape));
  if (workload.keys.at("causal") == true && queries[2] > 1)
    scores = maskFuture(graph, scores);
  graph.matmul(weightsOf(graph, scores, type), graph.buffer(2, type, inputs[2].shape),
               graph.buffer(3, type, queries));
  return graph.build(2);
}

Candidates conv2d(const Api &api, const Workload &workload) {
  enum { Function = 1, Precision = 100, Mode, Dilations, Strides, After, Before, Axes };
  enum { Op = 10, Alpha = 700, Beta, ItsFunction, W, X, Y };
  constexpr int modeType = 7, int64Type = 3, crossCorrelation = 1;
  std::vector<TensorSpec> tensors = workload.inputs();
  tensors.push_back(workload.outputs().front());
  Graph graph(api);
  // The library names the channels second, wherever they lie.
  auto buffer = [&](size_t index) {
    std::vector<int64_t> shape = tensors[index].shape, strides = denseStridesOf(shape);
    for (std::vector<int64_t> *each : {&shape, &strides})
      std::rotate(each->begin() + 1, each->end() - 1, each->end());
    return graph.buffer(index, tensors[index].type, shape, strides).descriptor;
  };
  auto twice = [](int64_t value) { return std::vector<int64_t>{value, value}; };
  Descriptor function = graph.describe(Function, {{Precision, DataType, dataTypeOf(DType::F32)},
                                                  {Mode, modeType, crossCorrelation},
                                                  {Axes, int64Type, int64_t{2}},
                                                  {Dilations, twice(1)},
                                                  {Strides, twice(workload.keys.at("stride"))},
                                                  {Before, twice(workload.keys.at("padding"))},
                                                  {After, twice(workload.keys.at("padding"))}});
  graph.addOp(Op, {{X, buffer(0)},
                   {W, buffer(1)},
                   {Y, buffer(2)},
                   {ItsFunction, function},
                   {Alpha, Float, 1.0F},
                   {Beta, Float, 0.0F}});
  return graph.build(8);
}

} // namespace

std::string versionOf(const Api &api) {
  size_t number = api.library.require<size_t()>("cudnnGetVersion")();
  return cat(number / 10000, '.', number / 100 % 100, '.', number % 100);
}

Candidates prepare(const Api &api, const Workload &workload) {
  static const std::map<std::string, Candidates (*)(const Api &, const Workload &)> table = {
      {"attention", attention},
      {"conv2d", conv2d},
      {"layer_norm", norm},
      {"rms_norm", norm},
      {"softmax", softmax}};
  return entryFor(workload, table)(api, workload);
}

} // namespace lh::cuda::cudnn
