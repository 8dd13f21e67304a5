#pragma once

// An MLP, or a user's own MLIR, as plain products that run one after another.
//
// `Matmul::source` holds:
//   file, named  the file's path, and how the user spelled it
//   sha256       of its text
//   arguments    [{name, dtype, shape}]; a size is a number or a formula
//   result       {dtype, shape}
//   products     [{workload, buffers}]; a dynamic size there is the root's of that name
//   units        what each dynamic size must be a multiple of
//   root         which of them is the root op
//   epsilon      of the narrowest float that an op rounds to
//   exact        whether every right kernel gives the same bits, on the check's inputs
// `Matmul::epilogue` holds:
//   inputs       [{name, dtype, row}]; one that is neither a row nor a whole matrix has `along`,
//                the sizes that it changes along, and is a matrix with 1 for any other
//   body         scalar MLIR from %sum and each %NAME_i, to a linalg.yield

#include "workload/Matmul.h"

namespace lh {

struct Product {
  Matmul workload;
  /// What the whole calls this product's inputs, in their order, and then its output.
  std::vector<std::string> buffers;

  /// Its inputs and output, under those names.
  std::vector<TensorSpec> tensors() const;
};

/// At least one. The last writes `out`.
std::vector<Product> productsOf(const Matmul &workload);
/// The one whose sizes and parameters stand for the whole.
size_t rootProductOf(const Matmul &workload);

std::vector<TensorSpec> inputsOfComposite(const Matmul &workload);
TensorSpec outputOfComposite(const Matmul &workload);

/// The layer with the most weights; of several, the first.
size_t largestLayer(const std::vector<int64_t> &widths);

} // namespace lh
