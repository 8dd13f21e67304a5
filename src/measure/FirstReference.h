// Version 0.1 packed a user's MLIR with a reference that gives values and no bounds. Its workload's
// `source` lists the products, the narrowest float's `epsilon`, and whether all is `exact`.
#pragma once

#include "bundle/Bundle.h"
#include "measure/Reference.h"
#include "workload/Products.h"

namespace lh {

std::vector<Product> listedProducts(const Workload &workload);

Reference runFirstReference(const Workload &workload, const Tensors &inputs,
                            bundle::Program program, bool exactSums);

} // namespace lh
