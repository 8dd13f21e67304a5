#pragma once

#include "bundle/Bundle.h"

#include <set>

namespace lh::bundle {

/// Makes one program of a workload's kernels and their variants, which are compiled apart.
class Linker {
public:
  explicit Linker(const Signature &signature);

  void addConstant(const TensorSpec &tensor, const std::string &bytes);

  /// Where a compiled part belongs in the whole.
  struct Placement {
    size_t kernel;
    /// What the whole calls the part's inputs and outputs, in their order.
    std::vector<std::string> buffers;
    /// `when` is empty for always.
    std::string variant, when;
    /// Whether the record's `kernel` is to describe this one.
    bool isRoot;
  };
  /// In the order in which they run.
  void add(Program part, const Placement &placement);

  void addReference(const Program &reference);
  Program finish();

private:
  std::string addFile(const std::string &name, const std::string &bytes);
  bool hasBuffer(const std::string &name) const;

  bool isConstant(const std::string &buffer) const;
  void markLaunchesThatRunOnce(Program &part, const Placement &placement);

  Program whole;
  /// The constant inputs, and the results of kernels that run once.
  std::set<std::string> unchanging;
  size_t scratchCount = 0;
  /// Of all parts: what the compiler has said, and the most bytes that one spills.
  Json remarks = Json::array(), spills;
};

} // namespace lh::bundle
