#include "workload/Signature.h"

#include <algorithm>

namespace lh {

static int64_t cappedProduct(int64_t x, int64_t y) {
  return static_cast<int64_t>(std::min<__int128_t>(__int128_t{x} * y, int64_t{1} << 60));
}

int64_t TensorSpec::elements() const {
  int64_t count = 1;
  for (int64_t size : shape)
    count = cappedProduct(count, size);
  return count;
}

int64_t TensorSpec::bytes() const { return cappedProduct(elements(), bytesOf(type)); }

TensorSpec Declaration::at(const Sizes &sizes) const {
  TensorSpec spec{name, type};
  for (const std::string &size : shape)
    spec.shape.push_back(std::max<int64_t>(evaluateFormula(size, sizes), 0));
  return spec;
}

Json shapeToJson(const std::vector<std::string> &shape) {
  Json json = Json::array();
  for (const std::string &size : shape) {
    bool isNumber = !size.empty() && size.find_first_not_of("0123456789") == std::string::npos;
    json.push_back(isNumber ? Json(std::stoll(size)) : Json(size));
  }
  return json;
}

std::vector<std::string> shapeFromJson(const Json &json) {
  std::vector<std::string> shape;
  for (const Json &size : json)
    shape.push_back(plainText(size));
  return shape;
}

static Json toJson(const std::vector<Declaration> &tensors) {
  Json list = Json::array();
  for (const Declaration &tensor : tensors) {
    Json &json = list.emplace_back(Json{{"name", tensor.name},
                                        {"dtype", nameOf(tensor.type)},
                                        {"shape", shapeToJson(tensor.shape)}});
    if (tensor.constant)
      json["constant"] = true;
    if (!tensor.draw.is_null())
      json["draw"] = tensor.draw;
  }
  return list;
}

Json toJson(const Signature &signature) {
  Json json = {{"inputs", toJson(signature.inputs)},
               {"outputs", toJson(signature.outputs)},
               {"flops", signature.flops}};
  if (!signature.factors.empty())
    json["factors"] = signature.factors;
  return json;
}

Declaration declarationFromJson(const Json &json) {
  return {json.value("name", "out"), dtypeFromJson(json.at("dtype")),
          shapeFromJson(json.at("shape")), json.value("constant", false), member(json, "draw")};
}

Signature signatureFromJson(const Json &json) {
  Signature signature{.flops = json.at("flops"),
                      .factors = json.value("factors", std::vector<std::string>())};
  for (const Json &input : json.at("inputs"))
    signature.inputs.push_back(declarationFromJson(input));
  for (const Json &output : json.at("outputs"))
    signature.outputs.push_back(declarationFromJson(output));
  return signature;
}

} // namespace lh
