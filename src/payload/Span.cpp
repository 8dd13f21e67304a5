#include "payload/Span.h"

namespace lh::source {
namespace {

/// Neighbouring dimensions that are all used, or all unused. A reshape keeps these.
struct Run {
  bool used;
  int64_t unit = 1, dynamicSizes = 0;
  bool operator==(const Run &) const = default;
};

void append(SmallVector<Run> &runs, bool used, ArrayRef<int64_t> sizes) {
  for (int64_t size : sizes) {
    if (size == 1)
      continue;
    if (runs.empty() || runs.back().used != used)
      runs.push_back({used});
    if (ShapedType::isDynamic(size))
      ++runs.back().dynamicSizes;
    else
      runs.back().unit *= size;
  }
}

} // namespace

std::vector<std::string> sizesOf(Span span, const Workload &workload) {
  std::vector<std::string> sizes;
  for (auto [name, bit] : {std::pair{"batch", 4}, {"m", 2}, {"n", 1}})
    if (int(span) & bit && (bit != 4 || workload.batch))
      sizes.emplace_back(name);
  return sizes;
}

std::optional<Span> spanWithin(const Contraction &contraction, Span outer, ArrayRef<int64_t> shape,
                               ArrayRef<int64_t> used) {
  SmallVector<Run> given;
  for (auto [i, size] : llvm::enumerate(shape))
    append(given, llvm::is_contained(used, int64_t(i)), size);
  // From the least, so that a size of 1 is left out.
  for (int bits = 0; bits <= int(outer); ++bits) {
    std::vector<std::string> spanned = sizesOf(Span(bits), contraction.workload);
    SmallVector<Run> runs;
    for (const std::string &size : sizesOf(outer, contraction.workload))
      append(runs, llvm::is_contained(spanned, size), contraction.rangesOf(size));
    if (runs == given)
      return Span(bits);
  }
  return std::nullopt;
}

} // namespace lh::source
