// Every workload's way in.
#include "config/WorkloadFile.h"
#include "payload/MatmulText.h"
#include "payload/Payload.h"
#include "payload/WholeProgram.h"

namespace lh::payload {

Payload payloadOf(const Workload &workload) {
  Payload payload;
  if (workload.source.is_null()) {
    payload.source.append(generatedText(*workload.matmul, /*generics=*/false),
                          {"the workload", 1, 1});
    for (const TensorSpec &input : workload.inputs())
      payload.inputNames.push_back(input.name);
    // Rules and ids go by its keys, so its kernel must have just those sizes and types.
    payload.keepsItsOps = workload.isPlainMatmul();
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

/// The ops do not tell `accumulate` from a residual, so schedules hear of the epilogue from the
/// keys.
static void describeProduct(const Matmul &keys, Cut &cut) {
  if (cut.kernels.empty() || !cut.kernels.front().matmul)
    badInput({"workload.dtypes"}, "linalg has no product of ", keys.label(),
             "; give a, b and acc types that convert to each other");
  Kernel &kernel = cut.kernels.front();
  kernel.matmul->accumulate = keys.accumulate;
  kernel.matmul->postOps = keys.postOps;
  kernel.postOps.clear();
  kernel.traits.erase("has_epilogue");
  // The check has a quicker reference for it, which is exact on made-up inputs.
  cut.needsReference = false;
}

std::shared_ptr<const Cut> cutOf(const Workload &workload) {
  // The points of a sweep over parameters or dynamic sizes share one text.
  static std::map<std::string, std::shared_ptr<const Cut>> known;
  constexpr size_t mostKnown = 64;
  Payload payload = payloadOf(workload);
  std::optional<Payload> reference = referenceOf(workload);
  if (!reference && launchesKernels(payload))
    badInput(payload.source.lines.front(),
             "this payload launches kernels of its own, so nothing says what is right; give the "
             "workload a 'reference': a file of linalg that computes the same");
  std::string key = compactJson({payload.source.lines.front().file, payload.entry,
                                 payload.inputNames, payload.keepsItsOps}) +
                    payload.source.text + (reference ? '\0' + reference->source.text : "");
  if (!known.contains(key)) {
    auto fresh = std::make_shared<const Cut>(reference ? cutWithReference(payload, *reference)
                                                       : cutIfPossible(payload));
    if (known.size() == mostKnown)
      known.clear();
    known[key] = fresh;
  }
  if (!workload.keys.contains("use") && !workload.isPlainMatmul())
    return known[key];
  auto described = std::make_shared<Cut>(*known[key]);
  if (workload.isPlainMatmul())
    describeProduct(*workload.matmul, *described);
  else
    WorkloadFile::of(workload).describe(workload, described->signature);
  return described;
}

} // namespace lh::payload
