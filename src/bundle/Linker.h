#pragma once

#include "bundle/Bundle.h"
#include "workload/Products.h"

namespace lh::bundle {

/// Makes one program of a workload's products and their variants, which are compiled apart.
class Linker {
public:
  explicit Linker(const Workload &workload);

  /// In the order in which they run. `when` is empty for always.
  void add(size_t product, Program part, const std::string &variant, const std::string &when);
  /// Its buffers are the workload's, as the user has declared them.
  void addReference(const Program &reference);
  Program finish();

private:
  std::string addFile(const std::string &name, const std::string &bytes);
  void addBuffer(const Buffer &buffer);

  std::vector<Product> products;
  size_t root;
  std::vector<Buffer> outer;
  Program whole;
  /// Every file once, in the order of first use.
  std::string code;
  size_t scratchCount = 0;
};

} // namespace lh::bundle
