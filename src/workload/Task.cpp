#include "workload/Task.h"

namespace lh {

std::optional<Task> taskOf(const Workload &workload) {
  if (std::optional<Product> product = workload.asProduct()) {
    product->workload.dynamic.clear();
    return Task{{.matmul = product->workload}, product->tensors()};
  }
  std::vector<TensorSpec> outputs = workload.outputs();
  if (outputs.size() != 1)
    return std::nullopt;
  Task task{workload, workload.inputs()};
  task.tensors.push_back(outputs.front());
  return task;
}

std::string shippedNameOf(const Workload &workload) {
  if (workload.source.is_null())
    return workload.isPlainMatmul() ? "matmul" : "mlp";
  return workload.source.contains("file") ? "" : workload.keys.value("use", "");
}

const Matmul &requireProduct(const Workload &workload) {
  if (!workload.matmul || !workload.isPlainMatmul())
    throw Unsupported("it takes a single product, and of your own MLIR one without further ops");
  return *workload.matmul;
}

std::optional<Matmul> arithmeticOf(const Workload &workload) {
  if (workload.matmul)
    return workload.matmul;
  std::optional<Matmul> types;
  for (const TensorSpec &input : workload.inputs())
    if (DType type = input.type; !isInteger(type) && (!types || bytesOf(type) < bytesOf(types->a)))
      types = Matmul{.a = type, .b = type, .acc = accumulatorFor(type), .out = type};
  return types;
}

std::vector<int64_t> denseStridesOf(const std::vector<int64_t> &shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;)
    strides[i - 1] = strides[i] * shape[i];
  return strides;
}

} // namespace lh
