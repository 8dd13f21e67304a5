#include "config/WorkloadKeys.h"

#include "config/Shipped.h"
#include "workload/Products.h"

namespace lh {

constexpr int64_t maxSize = int64_t{1} << 40;

const std::vector<std::string> &workloadKeys() {
  static const std::vector<std::string> keys = {
      "use",         "sizes",       "m",          "n",        "k",       "batch",  "dtypes",
      "transpose_a", "transpose_b", "accumulate", "post_ops", "dynamic", "layers", "mlir"};
  return keys;
}

static DType parseType(const Node &node) {
  if (std::optional<DType> type = parseDType(node.asString()))
    return *type;
  node.fail("unknown type '", node.text, "'; ", suggest(node.text, dtypeNames()));
}

static void parseTypes(const Node &node, Patch &patch) {
  const Node *a, *b, *acc = nullptr, *out;
  std::vector<Node> list = node.asList();
  if (node.isMap()) {
    node.allowKeys("dtypes", {"a", "b", "acc", "out"});
    a = node.find("a"), b = node.find("b"), acc = node.find("acc"), out = node.find("out");
  } else {
    if (list.empty() || list.size() > 2)
      node.fail("expected [inputs, output], such as [f16, f32], or a map of a, b, acc and out");
    a = b = &list.front(), out = &list.back();
  }
  if (a)
    patch[slot::TypeAcc] = nameOf(accumulatorFor(parseType(*a)));
  for (auto [index, given] :
       {std::pair{slot::TypeA, a}, {slot::TypeB, b}, {slot::TypeAcc, acc}, {slot::TypeOut, out}})
    if (given)
      patch[index] = nameOf(parseType(*given));
}

static PostOp parsePostOp(const Node &node) {
  if (node.isMap()) {
    node.allowKeys("a post-op", {"scale"});
    return {PostOp::Kind::Scale, node.require("scale").asNumber()};
  }
  auto kind = static_cast<PostOp::Kind>(node.asChoice("post-op", postOpNames()));
  if (kind == PostOp::Kind::Scale)
    node.fail("scale needs its factor; write {scale: 0.5}");
  return {kind};
}

static Json parseDynamic(const Node &node) {
  std::set<size_t> chosen;
  for (const Node &size : node.asList())
    chosen.insert(size.asChoice("dynamic size", sizeNames()));
  Json names = Json::array();
  for (size_t index : chosen)
    names.push_back(sizeNames()[index]);
  return names;
}

static void parseLayers(const Node &node, Patch &patch) {
  std::vector<int64_t> widths;
  for (const Node &width : node.asList())
    widths.push_back(width.asInt(1, maxSize));
  patch[slot::Layers] = widths;
  constexpr size_t mostWidths = 1024;
  if (widths.size() == 1 || widths.size() > mostWidths)
    node.fail("expected 2 to ", mostWidths, " widths: the input's, and then each layer's");
  if (size_t largest = largestLayer(widths); !widths.empty())
    overlay(patch, {{slot::K, widths[largest]}, {slot::N, widths[largest + 1]}});
}

/// A size that the file leaves dynamic keeps the value that it has from elsewhere.
static Patch parseMlir(const Node &node) {
  Workload workload = readMlirWorkload(locate("payload", node));
  workload.source["named"] = node.text;
  Patch patch = patchOf(workload);
  for (int size : {slot::M, slot::N, slot::K, slot::Batch})
    if (workload.isDynamic(sizeNames()[size]))
      patch.erase(size);
  return patch;
}

Patch parseWorkloadKeys(const Node &map) {
  map.allowKeys("a workload", workloadKeys());
  const Node *mlir = map.find("mlir");
  if (mlir && map.find("use"))
    mlir->fail("a workload has either 'mlir' or 'use'; keep one of the two");
  Patch patch = mlir ? parseMlir(*mlir) : Patch();
  if (const Node *sizes = map.find("sizes")) {
    std::vector<int64_t> values = sizes->asInts(3, 1, maxSize);
    overlay(patch, {{slot::M, values[0]}, {slot::N, values[1]}, {slot::K, values[2]}});
  }
  for (auto [key, index] : {std::pair{"m", slot::M}, {"n", slot::N}, {"k", slot::K}})
    if (const Node *size = map.find(key))
      patch[index] = size->asInt(1, maxSize);
  for (auto [key, index] : {std::pair{"transpose_a", slot::TransposeA},
                            {"transpose_b", slot::TransposeB},
                            {"accumulate", slot::Accumulate}})
    if (const Node *flag = map.find(key))
      patch[index] = flag->asBool();
  if (const Node *types = map.find("dtypes"))
    parseTypes(*types, patch);

  // For these, no value is a value: no batch dimension, no post-ops, and so on.
  for (const auto &[key, place, value] : map.entries) {
    if (key == "batch") {
      patch[slot::Batch] = value.isNull() ? 1 : value.asInt(1, maxSize);
      patch[slot::Batched] = !value.isNull();
    } else if (key == "dynamic") {
      patch[slot::Dynamic] = parseDynamic(value);
    } else if (key == "layers") {
      parseLayers(value, patch);
    } else if (key == "post_ops") {
      Json &ops = patch[slot::PostOps] = Json::array();
      for (const Node &op : value.asList())
        ops.push_back(toJson(parsePostOp(op)));
    }
  }
  return patch;
}

void overlay(Patch &patch, const Patch &over) {
  for (const auto &[index, value] : over)
    patch[index] = value;
}

Patch loadWorkloadFile(const Node &reference) {
  Patch patch = patchOf({.m = 4096, .n = 4096, .k = 4096});
  for (const Node &file : loadChain("workload", reference, "use"))
    overlay(patch, parseWorkloadKeys(file));
  return patch;
}

Patch patchOf(const Workload &workload) {
  return {{slot::M, workload.m},
          {slot::N, workload.n},
          {slot::K, workload.k},
          {slot::Batch, workload.batches()},
          {slot::Batched, workload.batch.has_value()},
          {slot::TypeA, nameOf(workload.a)},
          {slot::TypeB, nameOf(workload.b)},
          {slot::TypeAcc, nameOf(workload.acc)},
          {slot::TypeOut, nameOf(workload.out)},
          {slot::TransposeA, workload.transposeA},
          {slot::TransposeB, workload.transposeB},
          {slot::Accumulate, workload.accumulate},
          {slot::PostOps, toJson(workload)["post_ops"]},
          {slot::Dynamic, workload.dynamic},
          {slot::Layers, workload.layers},
          // A product keeps of its file only that its epilogue comes from one.
          {slot::Source,
           workload.source.is_null() ? Json(!workload.epilogue.is_null()) : workload.source},
          {slot::BoundOfM, 0},
          {slot::BoundOfN, 0},
          {slot::BoundOfK, 0}};
}

static void requireAsInFile(const Workload &workload, const Place &place) {
  Patch given = patchOf(workload),
        own = patchOf(productsOf(workload)[rootProductOf(workload)].workload);
  for (int index = slot::M; index < slot::Source; ++index)
    if (given[index] != own[index])
      badInput(place, keyOfSlot(index), " is ", plainText(given[index]), ", but ",
               plainText(workload.source["named"]), " fixes it as ", compactJson(own[index]),
               "; beside 'mlir', give only the sizes that the file leaves dynamic");
  for (const auto &[size, unit] : workload.source["units"].items())
    if (workload.sizes().at(size) % unit.get<int64_t>() != 0)
      badInput(place, size, " is ", workload.sizes().at(size), ", and in ",
               plainText(workload.source["named"]), " it is a dynamic size times ", unit,
               "; give a multiple of that");
}

void requireConsistent(const Env &env, const Place &place) {
  Workload workload = workloadOf(env);
  if (!workload.source.is_null())
    requireAsInFile(workload, place);
  if (workload.isDynamic("batch") && !workload.batch)
    badInput(place, "'batch' is dynamic, but the workload has none; give it a value to run");
  for (const std::string &size : workload.dynamic)
    if (int64_t value = workload.sizes().at(size); value > maxDynamicSize)
      badInput(place, size, " is ", value, ", and a dynamic size is at most ", maxDynamicSize);
  if (workload.layers.empty())
    return;
  if (size_t largest = largestLayer(workload.layers);
      workload.k != workload.layers[largest] || workload.n != workload.layers[largest + 1] ||
      workload.isDynamic("n") || workload.isDynamic("k"))
    badInput(place, "n and k of an MLP come from its 'layers'; give only m");
}

std::string keyOfSlot(int index) {
  return index == slot::Batched   ? "batch"
         : index == slot::Dynamic ? "dynamic"
         : index == slot::Layers  ? "layers"
         : index == slot::Source  ? "mlir"
                                  : scheduleScope().nameOf(index);
}

Workload workloadOf(const Env &env) {
  Workload workload{.m = env[slot::M],
                    .n = env[slot::N],
                    .k = env[slot::K],
                    .a = dtypeFromJson(env[slot::TypeA]),
                    .b = dtypeFromJson(env[slot::TypeB]),
                    .acc = dtypeFromJson(env[slot::TypeAcc]),
                    .out = dtypeFromJson(env[slot::TypeOut]),
                    .transposeA = env[slot::TransposeA],
                    .transposeB = env[slot::TransposeB],
                    .accumulate = env[slot::Accumulate]};
  if (env[slot::Batched])
    workload.batch = env[slot::Batch].get<int64_t>();
  for (const Json &op : env[slot::PostOps])
    workload.postOps.push_back(postOpFromJson(op));
  env[slot::Dynamic].get_to(workload.dynamic);
  env[slot::Layers].get_to(workload.layers);
  if (env[slot::Source].is_object())
    workload.source = env[slot::Source];
  return workload;
}

} // namespace lh
