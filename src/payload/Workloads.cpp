// Every workload's way in.
#include "config/WorkloadFile.h"
#include "payload/MatmulText.h"
#include "payload/Payload.h"

namespace lh::payload {

Payload payloadOf(const Workload &workload) {
  Payload payload;
  if (workload.source.is_null()) {
    payload.source.append(generatedText(*workload.matmul, /*generics=*/false), {"the workload"});
    for (const TensorSpec &input : workload.inputs())
      payload.inputNames.push_back(input.name);
  } else if (workload.source.contains("named")) {
    payload.source = readPayloadFile(fs::proximate(plainText(workload.source["file"])));
  } else {
    payload = WorkloadFile::of(workload).render(workload);
  }
  payload.entry = workload.keys.value("entry", "");
  return payload;
}

/// Its text has the form of a contraction kernel already, and a sweep may have millions of them.
static Cut cutOfMatmul(const Matmul &matmul) {
  Kernel kernel{"contraction", payloadText(matmul), matmul.signature()};
  for (const TensorSpec &tensor : productsOf(matmul).front().tensors())
    kernel.buffers.push_back(tensor.name);
  for (const std::string &name : sizeNames())
    if (name != "batch" || matmul.batch)
      kernel.sizes[name] = matmul.isDynamic(name) ? Json(name) : Json(matmul.sizes().at(name));
  kernel.matmul = matmul;
  return {.signature = kernel.signature, .kernels = {kernel}, .needsReference = false};
}

std::shared_ptr<const Cut> cutOf(const Workload &workload) {
  if (workload.source.is_null() && workload.isPlainMatmul())
    return std::make_shared<Cut>(cutOfMatmul(*workload.matmul));

  // The points of a sweep over parameters or dynamic sizes share one text.
  static std::map<std::string, std::shared_ptr<const Cut>> known;
  constexpr size_t mostKnown = 64;
  Payload payload = payloadOf(workload);
  std::string key =
      compactJson({payload.source.lines.front().file, payload.entry, payload.inputNames}) +
      payload.source.text;
  if (!known.contains(key)) {
    auto fresh = std::make_shared<const Cut>(cut(payload));
    if (known.size() == mostKnown)
      known.clear();
    known[key] = fresh;
  }
  if (!workload.keys.contains("use"))
    return known[key];
  auto described = std::make_shared<Cut>(*known[key]);
  WorkloadFile::of(workload).describe(workload, described->signature);
  return described;
}

} // namespace lh::payload
