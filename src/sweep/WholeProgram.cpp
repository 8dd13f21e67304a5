#include "sweep/WholeProgram.h"

#include "bundle/Bundle.h"
#include "config/WorkloadSlots.h"

namespace lh {

bool isTakenWhole(const Schedule &schedule, const Cut &cut) {
  if (schedule.accepts == programKind || cut.isKernel)
    return cut.kernels.empty() || cut.kernels.front().kind != programKind;
  if (!cut.refusal.empty())
    throw Error(ExitCode::BadInput, cut.refusal);
  return false;
}

Signature signatureAt(Signature signature, const Sizes &sizes) {
  for (std::vector<Declaration> *tensors : {&signature.inputs, &signature.outputs})
    for (Declaration &tensor : *tensors)
      tensor.shape = shapeFromJson(tensor.at(sizes).shape);
  return signature;
}

static Kernel wholeKernelAt(const Workload &workload, const Cut &cut) {
  Kernel kernel = *cut.whole;
  kernel.signature = signatureAt(cut.signature, workload.sizes());
  for (const bundle::Buffer &buffer : bundle::buffersOf(kernel.signature))
    kernel.buffers.push_back(buffer.tensor.name);
  kernel.sizes = kernel.traits = Json::object();
  kernel.matmul = workload.matmul ? workload.matmul : cut.rootProduct;
  if (!kernel.matmul)
    return kernel;
  kernel.matmul->dynamic.clear();
  for (const auto &[name, size] : cut.rootSizes.items())
    if (!workload.matmul)
      kernel.matmul->setSize(name, evaluateFormula(plainText(size), workload.sizes()));
  for (const auto &[name, size] : kernel.matmul->sizes())
    if (name != "batch" || kernel.matmul->batch)
      kernel.sizes[name] = size;
  return kernel;
}

/// The holes of an MLIR file see what those of the schedule's stages do.
static void fillHoles(Kernel &kernel, const Part &part, const Model &model) {
  if (kernel.written.lines.empty())
    return;
  Scope scope = part.schedule->scope;
  Env env(scope.slotCount());
  for (const auto &[slot, value] : patchOf(kernel.matmul.value_or(Matmul{})))
    env.set(slot, value);
  for (const Parameter &parameter : part.schedule->parameters)
    env.set(parameter.slot, part.params[parameter.name]);
  env.borrow(slot::Arch, model.arch);
  kernel.text = Template({kernel.text, kernel.written.lines.front()}, scope).render(env);
}

Parts planWhole(const Schedule &schedule, const Workload &workload, const Cut &cut,
                const Json &named, const Model &model, const Place &place) {
  if (schedule.forKind(programKind).accepts != programKind)
    badInput(place, "this payload launches kernels of its own; give it a schedule that says "
                    "'accepts: program'");
  Kernel kernel = wholeKernelAt(workload, cut);
  auto whole = std::make_shared<Cut>(Cut{.payload = cut.payload,
                                         .signature = kernel.signature,
                                         .kernels = {kernel},
                                         .needsReference = cut.needsReference});
  Parts parts = planParts(schedule, workload, whole, named, model, place);
  if (parts.obstacle.empty())
    fillHoles(whole->kernels.front(), parts.focused(), model);
  return parts;
}

} // namespace lh
