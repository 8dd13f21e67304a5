// A payload, and the kernels that it is cut into, as code without MLIR sees them.
#pragma once

#include "support/Error.h"
#include "workload/Matmul.h"

#include <memory>

namespace lh {

/// A type as MLIR spells it.
std::string spell(DType type);

/// MLIR that a user wrote.
struct PayloadText {
  std::string text;
  /// Where each line starts in the user's files.
  std::vector<Place> lines;
  /// Sizes that stand in for dynamic ones, with the formula of each.
  std::map<int64_t, std::string> standIns;

  /// `start` is where the first of the new lines lies.
  void append(const std::string &more, Place start);
};

struct Payload {
  PayloadText source;
  /// With dynamic keys: the same text with other stand-ins, which must mean the same.
  std::optional<PayloadText> witness;
  /// The function; empty for the only one, or the one with the root op.
  std::string entry;
  /// Empty for arg0, arg1 and so on.
  std::vector<std::string> inputNames;
  /// Whether its ops are grouped as they stand. Any other payload is simplified first, which may
  /// drop a dimension of 1 or widen a type.
  bool keepsItsOps = false;
};

/// The kind of a payload that is not cut: its one kernel is the module as its user wrote it.
inline const std::string programKind = "program";

/// What the compiler must know of such a module.
struct AsWritten {
  /// Where each line starts in the user's files.
  std::vector<Place> lines;
  /// The host's function; empty for the only one that takes arguments.
  std::string entry;
  /// The inputs that it updates in place. They are its last outputs.
  std::vector<size_t> updated;
};

struct Kernel {
  std::string kind;
  /// A module with one function, of linalg on tensors.
  std::string text;
  /// Of that function, whose shapes may differ from those that other kernels give the same buffers.
  Signature signature;
  /// What the whole program calls its inputs, and then its outputs.
  std::vector<std::string> buffers;
  /// For the record: numbers, or formulas in the workload's dynamic sizes.
  Json sizes;
  /// What a schedule reads as `kernel.KEY`.
  Json traits;
  /// Of a contraction. A dynamic size there is the formula of its name in `sizes`.
  std::optional<Matmul> matmul;
  /// Of a contraction: what follows the product, in the words of `post_ops` where they fit.
  std::vector<std::string> postOps;
  /// The lines of the payload that it computes.
  std::vector<int> lines;
  /// Its operations, with a usual value for each dynamic size.
  double weight = 0;
  /// The same work as a kernel of the kind `generic`, for when this one's schedule refuses it.
  std::shared_ptr<const Kernel> fallback;
  /// Of the kind `program`.
  AsWritten written;
};

/// A tensor whose elements the payload spells out.
struct ConstantTensor {
  TensorSpec spec;
  std::string bytes;
};

struct Cut {
  Payload payload;
  Signature signature;
  /// In the order in which they run.
  std::vector<Kernel> kernels;
  std::vector<ConstantTensor> constants;
  /// The kernel with the op marked `root_op`, else the heaviest.
  size_t root = 0;

  /// The sizes and types of the marked or heaviest contraction, if there is one.
  std::optional<Matmul> rootProduct;
  /// Its m, n, k and batch, as numbers or formulas.
  Json rootSizes;
  /// Whether the check runs the payload's own plain lowering; a single `matmul` needs none.
  bool needsReference = true;
  /// Where the text itself has a `?`: each dynamic size, and what it must be a multiple of.
  std::map<std::string, int64_t> units;
  /// Where there is attention: the cut that has its products and its softmax as kernels of their
  /// own, for when no schedule takes it whole.
  std::shared_ptr<const Cut> unfused;

  /// The payload as one kernel of the kind `program`.
  std::shared_ptr<const Kernel> whole;
  /// Whether the payload launches kernels of its own. `payload` is then its reference.
  bool isKernel = false;
  /// Why it cannot be cut, if so. Only a schedule that accepts `program` takes it then.
  std::string refusal;
};

} // namespace lh
