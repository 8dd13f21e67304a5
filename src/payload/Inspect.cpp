#include "payload/Parse.h"
#include "payload/Payload.h"
#include "payload/RootOp.h"
#include "payload/rewrite/Generics.h"
#include "workload/Forms.h"

namespace lh::payload {

/// As it is written, with null for a dynamic size.
static Json describeRoot(linalg::LinalgOp root) {
  Json json = {{"root_op", nullptr}, {"line", nullptr}};
  for (const char *list : {"batch", "m", "n", "k", "post_ops"})
    json[list] = Json::array();
  if (!root)
    return json;
  json.update({{"root_op", nameOf(root)}, {"line", placeOf(root.getLoc()).line}});
  SmallVector<int64_t> ranges = loopRangesOf(root);
  for (const auto &[name, loops] : loopsBySize(root))
    for (unsigned loop : loops)
      json[name].push_back(ShapedType::isDynamic(ranges[loop]) ? Json() : Json(ranges[loop]));
  return json;
}

static Json describeProduct(const Cut &whole, linalg::LinalgOp root) {
  std::vector<std::string> postOps;
  for (const Kernel &kernel : whole.kernels)
    if (kernel.matmul && llvm::is_contained(kernel.lines, placeOf(root.getLoc()).line))
      postOps = kernel.postOps;
  // Adding the matrix that the sums start from is the first step of the epilogue.
  bool accumulates = isa<BlockArgument>(withoutViews(root.getDpsInits()[0])) && !postOps.empty() &&
                     postOps.front() == "residual";
  postOps.erase(postOps.begin(), postOps.begin() + accumulates);
  const Matmul &product = *whole.rootProduct;
  return {{"post_ops", postOps},
          {"dtypes", toJson(product)["dtypes"]},
          {"transpose_a", product.transposeA},
          {"transpose_b", product.transposeB},
          {"accumulate", accumulates}};
}

static Json describeKernel(const Kernel &kernel) {
  const Signature &signature = kernel.signature;
  return {{"kind", kernel.kind},
          {"sizes", kernel.sizes},
          {"lines", kernel.lines},
          {"form", hasFusedOperands(kernel) ? kernel.traits["form"] : Json()},
          {"operations", kernel.weight},
          {"inputs", std::span(kernel.buffers).first(signature.inputs.size())},
          {"signature", toJson(signature)},
          {"product", kernel.matmul ? toJson(*kernel.matmul) : Json()},
          {"text", kernel.text}};
}

std::string print(const Payload &payload) {
  return payload.witness ? textOf(Parsed(payload).module.get()) + '\n' : payload.source.text;
}

Json inspect(const Payload &payload) {
  Parsed parsed(payload, /*lenient=*/true);
  linalg::LinalgOp root = findRootOp(parsed.function);
  Json json = describeRoot(root);
  try {
    Cut whole = cut(payload);
    if (root && whole.rootProduct)
      json.update(describeProduct(whole, root));
    json["dynamic"] = Json::array();
    for (const std::string &name : sizeNames())
      if (whole.units.contains(name))
        json["dynamic"].push_back(name);
    for (const auto &[name, unit] : whole.units)
      if (!llvm::is_contained(sizeNames(), name))
        json["dynamic"].push_back(name);
    json.update(toJson(whole.signature));
    json.erase("factors");
    json["kernels"] = whole.kernels.size();
    json["kernel_list"] = Json::array();
    for (const Kernel &kernel : whole.kernels)
      json["kernel_list"].push_back(describeKernel(kernel));
    json["obstacle"] = nullptr;
  } catch (const Error &error) {
    if (!root)
      throw;
    json["obstacle"] = error.what();
  }
  return json;
}

} // namespace lh::payload
