#include "config/WorkloadSlots.h"

#include "config/WorkloadFile.h"
#include "support/Sha256.h"

#include <algorithm>

namespace lh {

Patch patchOf(const Matmul &product) {
  return {{slot::M, product.m},
          {slot::N, product.n},
          {slot::K, product.k},
          {slot::Batch, product.batches()},
          {slot::Batched, product.batch.has_value()},
          {slot::TypeA, nameOf(product.a)},
          {slot::TypeB, nameOf(product.b)},
          {slot::TypeAcc, nameOf(product.acc)},
          {slot::TypeOut, nameOf(product.out)},
          {slot::TransposeA, product.transposeA},
          {slot::TransposeB, product.transposeB},
          {slot::Accumulate, product.accumulate},
          {slot::PostOps, toJson(product)["post_ops"]},
          {slot::Dynamic, product.dynamic},
          {slot::Layers, product.layers},
          {slot::Source, false},
          {slot::BoundOfM, 0},
          {slot::BoundOfN, 0},
          {slot::BoundOfK, 0}};
}

Matmul matmulOf(const Env &env) {
  Matmul product{.m = env[slot::M],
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
    product.batch = env[slot::Batch].get<int64_t>();
  for (const Json &op : env[slot::PostOps])
    product.postOps.push_back(postOpFromJson(op));
  env[slot::Dynamic].get_to(product.dynamic);
  env[slot::Layers].get_to(product.layers);
  return product;
}

Workload workloadOf(const Env &env) {
  Workload workload;
  const Json &source = env[slot::Source];
  const WorkloadFile *file = nullptr;
  if (source.contains("use")) {
    workload.keys["use"] = source["use"];
    workload.source = source;
    workload.source.erase("use");
    file = &WorkloadFile::of(workload);
    for (const WorkloadFile::Key &key : file->keys)
      workload.keys[key.name] = env[key.slot];
    env[slot::Dynamic].get_to(workload.dynamicKeys);
  } else if (source.is_object()) {
    workload.source = {{"file", source["file"]}, {"named", source["named"]}};
  }
  if (!source.is_object() || source.value("is_product", false))
    workload.matmul = matmulOf(env);

  // In the order of their names, which does not depend on who asked for a slot first.
  std::map<std::string, Json> others;
  for (int index = slot::FirstKey; index < slot::BoundOfM; ++index)
    if (!env[index].is_null() && env[index] != unsetKey())
      others[keyOfSlot(index)] = env[index];
  for (const auto &[key, value] : others)
    if (key == "constant" || key == "entry" || (source.contains("named") && key.starts_with("dim")))
      workload.keys[key] = value;
  if (others.contains("reference") && workload.source.is_null())
    badInput({plainText(others["reference"])},
             "a 'reference' goes with a payload of your own; name "
             "that with 'mlir', or take the reference out");
  if (others.contains("reference"))
    workload.source["reference"] = {{"file", others["reference"]}};
  return workload;
}

static void requireConsistent(const Matmul &product, const Place &place) {
  if (product.isDynamic("batch") && !product.batch)
    badInput(place, "'batch' is dynamic, but the workload has none; give it a value to run");
  if (product.layers.empty())
    return;
  if (size_t largest = largestLayer(product.layers);
      product.k != product.layers[largest] || product.n != product.layers[largest + 1] ||
      product.isDynamic("n") || product.isDynamic("k"))
    badInput(place, "n and k of an MLP come from its 'layers'; give only m");
}

/// Gives the file's other dynamic sizes their defaults, and refuses what the file does not leave
/// open.
static void completeSizesOfFile(Workload &workload, const Cut &cut, const Place &place) {
  std::string file = plainText(workload.source["named"]);
  for (const auto &[key, value] : workload.keys.items())
    if (value.is_number() && !cut.units.contains(key))
      badInput(place, file, " has no dynamic size '", key,
               "'; 'lh inspect' lists those that it has");
  constexpr int64_t usualSize = 64;
  workload.dynamicKeys.clear();
  for (const auto &[name, unit] : cut.units) {
    if (!std::ranges::count(sizeNames(), name)) {
      workload.keys.emplace(name, workload.matmul ? 1 : usualSize);
      workload.dynamicKeys.push_back(name);
    } else if (int64_t size = workload.sizes().at(name); size % unit != 0) {
      badInput(place, name, " is ", size, ", and in ", file, " it is a dynamic size times ", unit,
               "; give a multiple of that");
    }
  }
  if (!workload.matmul)
    return;

  Matmul own = *cut.rootProduct;
  own.dynamic.clear();
  for (const auto &[name, size] : cut.rootSizes.items()) {
    if (cut.units.contains(name))
      own.dynamic.push_back(name);
    else if (size.is_string())
      workload.setSize(name, evaluateFormula(size.get<std::string>(), workload.sizes()));
    own.setSize(name, size.is_number() ? size.get<int64_t>() : workload.sizes().at(name));
  }
  Patch given = patchOf(*workload.matmul), fixed = patchOf(own);
  for (int index = slot::M; index < slot::Source; ++index)
    if (given[index] != fixed[index])
      badInput(place, keyOfSlot(index), " is ", plainText(given[index]), ", but ", file,
               " fixes it as ", compactJson(fixed[index]),
               "; beside 'mlir', give only the sizes that the file leaves dynamic");
}

static void markConstants(Signature &signature, const Json &names, const Place &place) {
  std::vector<std::string> known;
  for (Declaration &input : signature.inputs) {
    known.push_back(input.name);
    input.constant = std::count(names.begin(), names.end(), input.name) > 0;
  }
  for (const Json &name : names)
    if (!std::ranges::count(known, plainText(name)))
      badInput(place, "'constant' names ", name, ", which is no input; ",
               suggest(plainText(name), known));
}

std::shared_ptr<const Cut> completeWorkload(Workload &workload, const Place &place) {
  if (workload.matmul)
    requireConsistent(*workload.matmul, place);
  std::shared_ptr<const Cut> cut = cutWorkload(workload);
  Signature signature = cut->signature;
  markConstants(signature, member(workload.keys, "constant"), place);
  if (workload.source.contains("named"))
    completeSizesOfFile(workload, *cut, place);
  if (!workload.source.is_null()) {
    workload.declared = signature;
    const std::string &checked = cut->payload.source.text;
    bool hasReference = !cut->payload.witness && cut->whole->text != checked;
    workload.source["sha256"] = sha256(hasReference ? cut->whole->text + checked : checked);
  }
  for (const std::string &size : workload.dynamic())
    if (int64_t value = workload.sizes().at(size); value > maxDynamicSize || value < 1)
      badInput(place, size, " is ", value, ", and a dynamic size is at least 1 and at most ",
               maxDynamicSize);
  return cut;
}

} // namespace lh
