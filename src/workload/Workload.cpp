#include "workload/Workload.h"

#include <algorithm>

namespace lh {

static std::vector<TensorSpec> specsAt(const std::vector<Declaration> &tensors,
                                       const Sizes &sizes) {
  std::vector<TensorSpec> specs;
  specs.reserve(tensors.size());
  for (const Declaration &tensor : tensors)
    specs.push_back(tensor.at(sizes));
  return specs;
}

Signature Workload::signature() const {
  if (!source.is_null())
    return declared;
  Signature own = matmul->signature();
  const Json &constants = member(keys, "constant");
  for (Declaration &input : own.inputs)
    input.constant = std::count(constants.begin(), constants.end(), input.name) > 0;
  return own;
}

std::vector<TensorSpec> Workload::inputs() const {
  return source.is_null() ? matmul->inputs() : specsAt(declared.inputs, sizes());
}

std::vector<TensorSpec> Workload::outputs() const {
  return source.is_null() ? std::vector{matmul->output()} : specsAt(declared.outputs, sizes());
}

Sizes Workload::sizes() const {
  Sizes all = matmul ? matmul->sizes() : Sizes();
  for (const auto &[name, value] : keys.items())
    if (value.is_number_integer())
      all[name] = value;
  return all;
}

void Workload::setSize(const std::string &name, int64_t value) {
  if (matmul && std::ranges::count(sizeNames(), name))
    matmul->setSize(name, value);
  else
    keys[name] = value;
}

std::vector<std::string> Workload::dynamic() const {
  std::vector<std::string> names = matmul ? matmul->dynamic : std::vector<std::string>();
  names.insert(names.end(), dynamicKeys.begin(), dynamicKeys.end());
  return names;
}

std::optional<Product> Workload::asProduct() const {
  if (isPlainMatmul())
    return productsOf(*matmul).front();
  if (!matmul || declared.factors.size() != 2)
    return std::nullopt;
  return Product{*matmul, {declared.factors[0], declared.factors[1], "out"}};
}

double Workload::flops() const {
  if (source.is_null())
    return matmul->flops();
  if (declared.flops.is_number())
    return declared.flops;
  return static_cast<double>(evaluateFormula(declared.flops.get<std::string>(), sizes()));
}

double Workload::bytes() const {
  double total = 0;
  for (const std::vector<TensorSpec> &tensors : {inputs(), outputs()})
    for (const TensorSpec &tensor : tensors)
      total += static_cast<double>(tensor.bytes());
  return total;
}

std::string Workload::label() const {
  std::vector<std::string> words;
  if (matmul)
    words.push_back(matmul->label());
  if (source.contains("named"))
    words.push_back("mlir=" + fs::path(plainText(source.at("file"))).filename().string());
  for (const auto &[name, value] : keys.items())
    words.push_back(cat(replaceAll(name, "_", "-"), '=', plainText(value)));
  if (!dynamicKeys.empty())
    words.push_back("dynamic=" + join(dynamicKeys, ","));
  return join(words, " ");
}

Json toJson(const Workload &workload) {
  Json json = workload.matmul ? toJson(*workload.matmul) : Json::object();
  json.update(workload.keys);
  if (!workload.dynamicKeys.empty())
    json["dynamic"] = workload.dynamic();
  if (!workload.source.is_null()) {
    json[workload.source.contains("named") ? "mlir" : "payload"] = workload.source;
    json["signature"] = toJson(workload.declared);
  }
  return json;
}

/// Version 0.1 described a user's file as a list of products.
static Signature signatureOfProducts(const Json &source) {
  Signature signature{.outputs = {declarationFromJson(source.at("result"))}};
  for (const Json &argument : source.at("arguments"))
    signature.inputs.push_back(declarationFromJson(argument));
  const Json &products = source.at("products");
  std::vector<std::string> terms;
  for (const Json &json : products) {
    Matmul product = matmulFromJson(json.at("workload"));
    std::string &term = terms.emplace_back("2");
    for (const auto &[name, size] : product.sizes())
      term += cat(" * ", product.isDynamic(name) ? name : cat(size));
  }
  signature.flops = join(terms, " + ");
  if (products.size() == 1 && !products[0]["workload"].contains("epilogue") &&
      signature.inputs.size() == 2)
    signature.factors = {products[0].at("buffers").at(0), products[0].at("buffers").at(1)};
  return signature;
}

Workload workloadFromJson(const Json &json) {
  Workload workload{.source = member(json, json.contains("mlir") ? "mlir" : "payload")};
  if (workload.source.is_null() || json.contains("sizes"))
    workload.matmul = matmulFromJson(json);
  if (json.contains("constant"))
    workload.keys["constant"] = json["constant"];
  if (workload.source.is_null())
    return workload;

  workload.declared = json.contains("signature") ? signatureFromJson(json["signature"])
                                                 : signatureOfProducts(workload.source);
  workload.keys = json;
  Json ofProduct = workload.matmul ? toJson(*workload.matmul) : Json::object();
  for (const auto &item : ofProduct.items())
    workload.keys.erase(item.key());
  for (const char *key : {"mlir", "payload", "signature", "dynamic"})
    workload.keys.erase(key);
  for (const Json &name : member(json, "dynamic"))
    if (workload.keys.contains(name))
      workload.dynamicKeys.push_back(name);
  // What is amiss shows now, while the file is known.
  workload.bytes();
  workload.flops();
  workload.label();
  return workload;
}

Json identityOf(const Workload &workload) {
  Json identity = workload.matmul ? identityOf(*workload.matmul) : Json::object();
  identity.update(workload.keys);
  if (workload.source.contains("named")) {
    identity["mlir"] = workload.source["named"];
    // Beside a product's own sizes, a file's other dynamic sizes are 1 by default.
    for (const std::string &name : workload.dynamicKeys)
      if (workload.matmul && identity[name] == 1)
        identity.erase(name);
    return identity;
  }
  if (!workload.dynamicKeys.empty())
    identity["dynamic"] = workload.dynamicKeys;
  return identity;
}

} // namespace lh
