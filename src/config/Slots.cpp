#include "config/Slots.h"

#include "workload/Forms.h"

#include <algorithm>

namespace lh {

static std::vector<std::string> &keysWithSlots() {
  static std::vector<std::string> names;
  return names;
}

int slotOfKey(const std::string &name, const Place &place) {
  if (auto size = std::ranges::find(sizeNames(), name); size != sizeNames().end())
    return slot::M + static_cast<int>(size - sizeNames().begin());
  std::vector<std::string> &names = keysWithSlots();
  int index = slot::FirstKey + static_cast<int>(std::ranges::find(names, name) - names.begin());
  if (index == slot::BoundOfM)
    badInput(place, "the workloads of one run have more keys than the limit of ", names.size());
  if (index == slot::FirstKey + std::ssize(names))
    names.push_back(name);
  return index;
}

std::string keyOfSlot(int index) {
  static const std::map<int, std::string> renamed = {{slot::Batched, "batch"},
                                                     {slot::Dynamic, "dynamic"},
                                                     {slot::Layers, "layers"},
                                                     {slot::Source, "mlir"}};
  if (index < slot::FirstKey)
    return renamed.contains(index) ? renamed.at(index) : scheduleScope().nameOf(index);
  size_t number = index - slot::FirstKey;
  return number < keysWithSlots().size() ? keysWithSlots()[number] : "";
}

Scope scheduleScope() {
  Scope scope = baseScope();
  scope.allowPrefix("workload.");
  scope.allowPrefix("params.");
  for (const char *name : {"m", "n", "k", "batch", "batched", "dtypes.a", "dtypes.b", "dtypes.acc",
                           "dtypes.out", "transpose_a", "transpose_b", "accumulate", "post_ops",
                           "dynamic.sizes", "layers.widths", "mlir.source"})
    scope.addSlot(name, {});
  for (int index = slot::FirstKey; index < slot::BoundOfM; ++index)
    scope.addSlot(cat("(key ", index, ')'), {});
  for (const char *name : {"bound.m", "bound.n", "bound.k", "arch", "schedule", "(kernel)"})
    scope.addSlot(name, {});
  scope.declareMap(slot::Kernel, "the kernel");
  scope.declareMap(slot::Arch, "the architecture");
  // Names that come after version 0.1 have a dot, so that they take none of a user's.
  for (const std::string &size : sizeNames())
    scope.define("dynamic." + size, {}, {cat("'", size, "' in dynamic.sizes")});
  for (const char *size : {"m", "n", "k"})
    scope.define(cat("most.", size), {}, {cat("max(", size, ", bound.", size, ')')});
  scope.alias("kernel.traits", slot::Kernel);
  for (const auto &trait : plainOperands().items())
    scope.define("operands." + trait.key(), {}, {"kernel.traits." + trait.key()});
  scope.define("mlir.given", {}, {"mlir.source != false"});
  scope.define("sizes", {}, {"[m, n, k]"});
  return scope;
}

} // namespace lh
