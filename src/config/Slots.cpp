#include "config/Slots.h"

#include "workload/Workload.h"

namespace lh {

Scope scheduleScope() {
  Scope scope = baseScope();
  scope.allowPrefix("workload.");
  scope.allowPrefix("params.");
  for (const char *name :
       {"m",           "n",          "k",          "batch",         "batched",
        "dtypes.a",    "dtypes.b",   "dtypes.acc", "dtypes.out",    "transpose_a",
        "transpose_b", "accumulate", "post_ops",   "dynamic.sizes", "layers.widths",
        "mlir.source", "bound.m",    "bound.n",    "bound.k",       "arch",
        "schedule"})
    scope.addSlot(name, {});
  scope.declareMap(slot::Arch, "the architecture");
  // Names that come after version 0.1 have a dot, so that they take none of a user's.
  for (const std::string &size : sizeNames())
    scope.define("dynamic." + size, {}, {cat("'", size, "' in dynamic.sizes")});
  for (const char *size : {"m", "n", "k"})
    scope.define(cat("most.", size), {}, {cat("max(", size, ", bound.", size, ')')});
  scope.define("mlir.given", {}, {"mlir.source != false"});
  scope.define("sizes", {}, {"[m, n, k]"});
  return scope;
}

} // namespace lh
