// Every workload's way in.
#include "config/WorkloadFile.h"
#include "payload/MatmulText.h"
#include "payload/Payload.h"
#include "payload/WholeProgram.h"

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

static std::optional<Payload> referenceOf(const Workload &workload) {
  if (workload.keys.contains("use"))
    return WorkloadFile::of(workload).renderReference(workload);
  const Json &file = member(member(workload.source, "reference"), "file");
  if (file.is_null())
    return std::nullopt;
  return Payload{readPayloadFile(fs::proximate(plainText(file)))};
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
  std::optional<Payload> reference = referenceOf(workload);
  if (!reference && launchesKernels(payload))
    badInput(payload.source.lines.front(),
             "this payload launches kernels of its own, so nothing says what is right; give the "
             "workload a 'reference': a file of linalg that computes the same");
  std::string key =
      compactJson({payload.source.lines.front().file, payload.entry, payload.inputNames}) +
      payload.source.text + (reference ? '\0' + reference->source.text : "");
  if (!known.contains(key)) {
    auto fresh = std::make_shared<const Cut>(reference ? cutWithReference(payload, *reference)
                                                       : cutIfPossible(payload));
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
