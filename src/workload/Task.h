#pragma once

#include "workload/Workload.h"

namespace lh {

/// A workload as it is put to a baseline.
struct Task {
  /// A user's MLIR that is one plain product has become a `matmul`.
  Workload workload;
  /// Its inputs in their order, then its output, under the names that the point has for them.
  std::vector<TensorSpec> tensors;
};

/// Nothing for a workload with several results.
std::optional<Task> taskOf(const Workload &workload);

/// Such as "matmul" or "softmax". Empty for a user's file, whose keys may mean anything.
std::string shippedNameOf(const Workload &workload);

/// A library has no way to compute this workload.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws `Unsupported` unless the workload is the shipped `matmul`.
const Matmul &requireProduct(const Workload &workload);

/// The entry of a library's table of workloads. Throws `Unsupported` if there is none.
template <typename Entry>
const Entry &entryFor(const Workload &workload, const std::map<std::string, Entry> &table) {
  if (auto entry = table.find(shippedNameOf(workload)); entry != table.end())
    return entry->second;
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto &entry : table)
    names.push_back(entry.first);
  throw Unsupported("it takes the shipped workloads " + join(names, ", "));
}

/// A product in the types that the workload computes in, by which a device's peak is known: for a
/// program, the narrowest float among its inputs. Nothing if it has none.
std::optional<Matmul> arithmeticOf(const Workload &workload);

/// The strides, in elements, of a dense row-major tensor.
std::vector<int64_t> denseStridesOf(const std::vector<int64_t> &shape);

} // namespace lh
