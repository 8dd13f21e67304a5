#include "config/WorkloadKeys.h"

#include "config/Shipped.h"
#include "config/WorkloadSlots.h"
#include "workload/Products.h"

namespace lh {

constexpr int64_t maxSize = int64_t{1} << 40;

static const std::vector<std::string> productKeys = {
    "sizes",       "m",           "n",          "k",        "batch",   "dtypes",
    "transpose_a", "transpose_b", "accumulate", "post_ops", "dynamic", "layers"};

/// Those of a user's MLIR file that no product names.
static bool isNumberedSize(const std::string &key) {
  return key.size() > 3 && key.starts_with("dim") &&
         key.find_first_not_of("0123456789", 3) == std::string::npos;
}

static fs::path absolutePayload(const Node &name) {
  return fs::absolute(locate("payload", name)).lexically_normal();
}

void WorkloadChoice::adopt(const Node &map) {
  if (const Node *named = map.find("entry"))
    entry = named->asString();
  if (const Node *named = map.find("reference"))
    reference = absolutePayload(*named);
}

bool WorkloadChoice::takes(const std::string &key) const {
  return std::ranges::count(keys(), key) || (!file && isNumberedSize(key));
}

std::vector<std::string> WorkloadChoice::keys() const {
  std::vector<std::string> names = file ? file->keyNames() : productKeys;
  if (file && std::ranges::all_of(std::span(sizeNames()).first(3),
                                  [&](auto &size) { return file->findKey(size); }))
    names.emplace_back("sizes");
  if (file)
    names.emplace_back("dynamic");
  names.insert(names.end(), {"use", "mlir", "entry", "reference", "constant"});
  return names;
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
    a = node.find("a");
    b = node.find("b");
    acc = node.find("acc");
    out = node.find("out");
  } else {
    if (list.empty() || list.size() > 2)
      node.fail("expected [inputs, output], such as [f16, f32], or a map of a, b, acc and out");
    a = b = &list.front();
    out = &list.back();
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
static Patch parseMlir(const Node &node, const WorkloadChoice &choice) {
  Workload workload{.source = {{"file", absolutePayload(node)}, {"named", node.text}}};
  if (!choice.entry.empty())
    workload.keys["entry"] = choice.entry;
  if (!choice.reference.empty())
    workload.source["reference"] = {{"file", choice.reference}};
  std::shared_ptr<const Cut> cut = cutWorkload(workload);
  Matmul product = cut->rootProduct.value_or(Matmul{});
  product.dynamic.clear();
  for (const auto &[name, size] : cut->rootSizes.items())
    if (cut->units.contains(name))
      product.dynamic.push_back(name);
    else
      product.setSize(name, size.is_number() ? size.get<int64_t>() : 1);
  Patch patch = patchOf(product);
  patch[slot::Source] = workload.source;
  patch[slot::Source]["is_product"] = cut->rootProduct.has_value();
  patch[slot::Source]["is_kernel"] = cut->isKernel;
  if (!cut->refusal.empty())
    patch[slot::Source]["refusal"] = cut->refusal;
  for (const std::string &name : product.dynamic)
    patch.erase(slotOfKey(name, node.place));
  return patch;
}

static Json parseNames(const Node &node) {
  Json names = Json::array();
  for (const Node &name : node.asList())
    names.push_back(name.asString());
  return names;
}

static void parseOwnKeys(const Node &map, const WorkloadFile &file, Patch &patch) {
  for (const auto &[key, place, value] : map.entries) {
    if (key == "dynamic")
      patch[slot::Dynamic] = file.parseDynamic(value);
    else if (const WorkloadFile::Key *own = file.findKey(key); own && !value.isNull())
      patch[own->slot] = own->parse(value);
  }
}

Patch parseWorkloadKeys(const Node &map, const WorkloadChoice &choice) {
  for (const auto &[key, place, value] : map.asMap())
    if (!choice.takes(key))
      badInput(place, "unknown key '", key, "' in a workload; ", suggest(key, choice.keys()));
  const Node *mlir = map.find("mlir");
  if (mlir && map.find("use"))
    mlir->fail("a workload has either 'mlir' or 'use'; keep one of the two");
  Patch patch = mlir ? parseMlir(*mlir, choice) : Patch();
  for (const auto &[key, place, value] : map.entries) {
    if (key == "constant")
      patch[slotOfKey(key, place)] = parseNames(value);
    else if (key == "entry" && !value.isNull())
      patch[slotOfKey(key, place)] = value.asString();
    else if (key == "reference" && !value.isNull())
      patch[slotOfKey(key, place)] = absolutePayload(value);
    else if (!choice.file && isNumberedSize(key))
      patch[slotOfKey(key, place)] = value.asInt(1, maxDynamicSize);
  }
  if (const Node *sizes = map.find("sizes")) {
    std::vector<int64_t> values = sizes->asInts(3, 1, maxSize);
    overlay(patch, {{slot::M, values[0]}, {slot::N, values[1]}, {slot::K, values[2]}});
  }
  if (choice.file) {
    parseOwnKeys(map, *choice.file, patch);
    return patch;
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

Node keysTakenBy(const WorkloadChoice &choice, Node map) {
  map.asMap();
  std::erase_if(map.entries, [&](const Node::Entry &entry) { return !choice.takes(entry.key); });
  return map;
}

Patch loadWorkloadFile(const Node &reference, WorkloadChoice choice) {
  Patch patch = patchOf({.m = 4096, .n = 4096, .k = 4096});
  for (int index = slot::FirstKey; index < slot::BoundOfM; ++index)
    patch[index] = unsetKey();
  choice.file = WorkloadFile::of(reference);
  if (choice.file) {
    for (const WorkloadFile::Key &key : choice.file->keys)
      patch[key.slot] = key.fallback;
    fs::path path = fs::absolute(locate("workload", reference)).lexically_normal();
    patch[slot::Source] = isShippedFile(path) ? Json{{"use", lowercase(reference.text)}}
                                              : Json{{"use", reference.text}, {"file", path}};
  }
  for (Node &file : loadChain("workload", reference, "use")) {
    WorkloadFile::eraseDefinition(file);
    if (const Node *entry = file.find("entry"); entry && choice.entry.empty())
      choice.entry = entry->asString();
    if (const Node *named = file.find("reference"); named && choice.reference.empty())
      choice.reference = absolutePayload(*named);
    overlay(patch, parseWorkloadKeys(file, choice));
  }
  return patch;
}

} // namespace lh
