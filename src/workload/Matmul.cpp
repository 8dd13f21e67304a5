#include "workload/Matmul.h"

#include "support/Files.h"
#include "workload/Products.h"

#include <algorithm>

namespace lh {

const std::vector<std::string> &postOpNames() {
  static const std::vector<std::string> names = {"bias", "residual", "mul",     "relu", "gelu",
                                                 "silu", "tanh",     "sigmoid", "scale"};
  return names;
}

const std::string &PostOp::name() const { return postOpNames()[static_cast<int>(kind)]; }

bool PostOp::needsFloats() const {
  if (kind == Kind::Scale)
    return factor != roundTo(DType::I32, factor);
  return !hasInput() && kind != Kind::Relu;
}

Json toJson(const PostOp &op) {
  return op.kind == PostOp::Kind::Scale ? Json{{"scale", op.factor}} : Json(op.name());
}

PostOp postOpFromJson(const Json &json) {
  if (json.is_object())
    return {PostOp::Kind::Scale, json.at("scale").get<double>()};
  auto found = std::ranges::find(postOpNames(), json.get<std::string>());
  if (found == postOpNames().end())
    throw std::invalid_argument(cat("unknown post-op ", json));
  return {static_cast<PostOp::Kind>(found - postOpNames().begin())};
}

const std::vector<std::string> &sizeNames() {
  static const std::vector<std::string> names = {"m", "n", "k", "batch"};
  return names;
}

bool Matmul::isDynamic(std::string_view size) const { return std::ranges::count(dynamic, size); }

void Matmul::setSize(std::string_view size, int64_t value) {
  if (size == "batch")
    batch = value;
  else if (size == "m")
    m = value;
  else if (size == "n")
    n = value;
  else
    k = value;
}

static TensorSpec matrix(const Matmul &workload, std::string name, DType type, int64_t rows,
                         int64_t columns, bool transposed = false) {
  std::vector<int64_t> shape = {transposed ? columns : rows, transposed ? rows : columns};
  if (workload.batch)
    shape.insert(shape.begin(), *workload.batch);
  return {std::move(name), type, shape};
}

std::vector<TensorSpec> Matmul::inputs() const {
  if (!layers.empty())
    return inputsOfLayers(*this);
  std::vector<TensorSpec> specs = {matrix(*this, "a", a, m, k, transposeA),
                                   matrix(*this, "b", b, k, n, transposeB)};
  if (accumulate)
    specs.push_back(matrix(*this, "c", out, m, n));
  for (const PostOp &op : postOps)
    if (op.hasInput() && !std::ranges::count(specs, op.name(), &TensorSpec::name))
      specs.push_back(op.kind == PostOp::Kind::Bias ? TensorSpec{op.name(), out, {n}}
                                                    : matrix(*this, op.name(), out, m, n));
  return specs;
}

TensorSpec Matmul::output() const {
  return matrix(*this, "out", out, m, layers.empty() ? n : layers.back());
}

double Matmul::flops() const {
  if (layers.empty())
    return 2.0 * batches() * m * n * k;
  double total = 0;
  for (const Product &product : productsOf(*this))
    total += product.workload.flops();
  return total;
}

Signature Matmul::signature() const {
  // A dynamic size goes through as a negative number, which says which one it is.
  Matmul marked = *this;
  for (const std::string &size : dynamic)
    marked.setSize(size, sizeNames().begin() - std::ranges::find(sizeNames(), size) - 1);
  auto declare = [](const TensorSpec &spec) {
    Declaration declaration{spec.name, spec.type};
    for (int64_t size : spec.shape)
      declaration.shape.push_back(size < 0 ? sizeNames()[-size - 1] : cat(size));
    return declaration;
  };
  Signature signature{.outputs = {declare(marked.output())}};
  for (const TensorSpec &input : marked.inputs())
    signature.inputs.push_back(declare(input));
  return signature;
}

std::string Matmul::label() const {
  std::string text = cat("sizes=", m, ',', n, ',', k, " dt=", nameOf(a), ',');
  if (b != a)
    text += nameOf(b) + ',';
  text += nameOf(out);
  if (acc != accumulatorFor(a))
    text += " acc=" + nameOf(acc);
  if (batch)
    text += cat(" batch=", *batch);
  if (transposeA || transposeB)
    text += cat(" transpose=", transposeA ? "a" : "", transposeA && transposeB ? "," : "",
                transposeB ? "b" : "");
  if (accumulate)
    text += " accumulate=true";
  if (!postOps.empty())
    text += " post-ops=" + plainText(toJson(*this)["post_ops"]);
  if (!dynamic.empty())
    text += " dynamic=" + join(dynamic, ",");
  if (!layers.empty())
    text += " layers=" + join(layers, ",");
  return text;
}

Json toJson(const Matmul &workload) {
  Json postOps = Json::array();
  for (const PostOp &op : workload.postOps)
    postOps.push_back(toJson(op));
  Json json = {{"sizes", {workload.m, workload.n, workload.k}},
               {"batch", orNull(workload.batch)},
               {"dtypes",
                {{"a", nameOf(workload.a)},
                 {"b", nameOf(workload.b)},
                 {"acc", nameOf(workload.acc)},
                 {"out", nameOf(workload.out)}}},
               {"transpose_a", workload.transposeA},
               {"transpose_b", workload.transposeB},
               {"accumulate", workload.accumulate},
               {"post_ops", postOps}};
  if (!workload.dynamic.empty())
    json["dynamic"] = workload.dynamic;
  if (!workload.layers.empty())
    json["layers"] = workload.layers;
  return json;
}

Matmul matmulFromJson(const Json &json) {
  Matmul workload;
  const Json &sizes = json.at("sizes");
  workload.m = sizes.at(0);
  workload.n = sizes.at(1);
  workload.k = sizes.at(2);
  workload.batch = optionalMember<int64_t>(json, "batch");
  if (std::min({workload.m, workload.n, workload.k, workload.batches()}) < 1)
    throw std::invalid_argument("a workload's sizes must be at least 1");
  if (const Json &types = member(json, "dtypes"); !types.is_null()) {
    workload.a = dtypeFromJson(types.at("a"));
    workload.b = dtypeFromJson(types.at("b"));
    workload.acc = dtypeFromJson(types.at("acc"));
    workload.out = dtypeFromJson(types.at("out"));
  }
  workload.transposeA = json.value("transpose_a", false);
  workload.transposeB = json.value("transpose_b", false);
  workload.accumulate = json.value("accumulate", false);
  for (const Json &op : member(json, "post_ops"))
    workload.postOps.push_back(postOpFromJson(op));
  for (const std::string &size : sizeNames())
    if (const Json &names = member(json, "dynamic"); std::count(names.begin(), names.end(), size))
      workload.dynamic.push_back(size);
  workload.layers = json.value("layers", std::vector<int64_t>());
  if (workload.layers.size() == 1 ||
      std::ranges::any_of(workload.layers, [](int64_t width) { return width < 1; }))
    throw std::invalid_argument("'layers' must be two or more widths of at least 1");
  return workload;
}

Json identityOf(const Matmul &workload) {
  Json identity = toJson(workload);
  const Json defaults = toJson(Matmul{});
  for (const auto &[key, value] : defaults.items())
    if (key != "sizes" && key != "dtypes" && identity[key] == value)
      identity.erase(key);
  return identity;
}

} // namespace lh
