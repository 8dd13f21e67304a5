#include "payload/WholeProgram.h"

#include "payload/Payload.h"
#include "payload/RootOp.h"
#include "payload/reference/Reference.h"

namespace lh::payload {

std::shared_ptr<const Kernel> wholeKernelOf(const Payload &payload, Parsed &parsed) {
  Kernel kernel{programKind, payload.source.text};
  kernel.written = {payload.source.lines, payload.entry};
  if (payload.witness) { // that text has stand-ins for the dynamic sizes
    kernel.text = textOf(*parsed.module);
    kernel.written.lines.clear();
  }
  llvm::append_range(kernel.written.updated, writtenArguments(parsed.function));
  return std::make_shared<const Kernel>(std::move(kernel));
}

/// Nothing unless its shape is static.
static std::optional<Declaration> declare(const std::string &name, Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (!dtypeOf(type) || (shaped && !shaped.hasStaticShape()))
    return std::nullopt;
  Declaration declaration{name, *dtypeOf(type)};
  for (int64_t size : shaped ? shaped.getShape() : ArrayRef<int64_t>())
    declaration.shape.push_back(cat(size));
  return declaration;
}

static std::optional<Signature> signatureOf(func::FuncOp function,
                                            const std::vector<std::string> &inputNames) {
  SmallVector<Type> results(function.getResultTypes());
  for (unsigned number : writtenArguments(function))
    results.push_back(function.getArgumentTypes()[number]);
  if (results.empty() || !function.getBody().hasOneBlock() ||
      (!inputNames.empty() && inputNames.size() != function.getNumArguments()))
    return std::nullopt;

  Signature signature{.flops = 0};
  for (auto [i, type] : llvm::enumerate(function.getArgumentTypes())) {
    std::optional<Declaration> input =
        declare(inputNames.empty() ? cat("arg", i) : inputNames[i], type);
    if (!input)
      return std::nullopt;
    signature.inputs.push_back(*input);
  }
  for (auto [i, type] : llvm::enumerate(results)) {
    std::optional<Declaration> output = declare(results.size() == 1 ? "out" : cat("out", i), type);
    if (!output)
      return std::nullopt;
    signature.outputs.push_back(*output);
  }
  chooseDraws(function, signature);
  return signature;
}

Cut cutIfPossible(const Payload &payload) {
  try {
    return cut(payload);
  } catch (const Error &error) {
    Parsed parsed(payload);
    Cut result{
        .payload = payload, .whole = wholeKernelOf(payload, parsed), .refusal = error.what()};
    std::optional<Signature> signature = signatureOf(parsed.function, payload.inputNames);
    if (!signature)
      throw;
    result.signature = *signature;
    return result;
  }
}

bool launchesKernels(const Payload &payload) {
  return llvm::any_of(split(payload.source.text, '\n'), [](StringRef line) {
    StringRef code = line.split("//").first;
    return code.contains("gpu.module") || code.contains("gpu.binary") ||
           code.contains("gpu.launch");
  });
}

static std::string typesOf(const Signature &signature) {
  auto spellAll = [](const std::vector<Declaration> &tensors) {
    return lh::join(llvm::map_range(tensors, [](Declaration tensor) {
      tensor.shape.push_back(lh::nameOf(tensor.type));
      return lh::join(tensor.shape, "x");
    }));
  };
  return cat('(', spellAll(signature.inputs), ") -> (", spellAll(signature.outputs), ')');
}

Cut cutWithReference(const Payload &payload, Payload reference) {
  if (StringRef(reference.source.text).contains('@' + payload.entry + '('))
    reference.entry = payload.entry;
  Cut checked = cutIfPossible(reference);
  const Place &top = payload.source.lines.front();
  std::optional<Cut> own;
  try {
    if (!launchesKernels(payload))
      own = cutIfPossible(payload);
  } catch (const Error &error) {
    checked.refusal = error.what();
  }
  if (own) {
    if (typesOf(own->signature) != typesOf(checked.signature))
      badInput(top, "the payload is ", typesOf(own->signature), ", and its reference is ",
               typesOf(checked.signature), "; give both the same sizes and types");
    own->payload = checked.payload;
    own->signature = checked.signature;
    return *own;
  }

  if (payload.witness)
    badInput(top, "this payload is taken as it is written, so its keys cannot be dynamic; write "
                  "'?' for such sizes, here and in the reference");
  Kernel whole{programKind, payload.source.text};
  whole.written = {payload.source.lines, payload.entry, checked.whole->written.updated};
  checked.whole = std::make_shared<const Kernel>(std::move(whole));
  checked.isKernel = launchesKernels(payload);
  if (checked.isKernel)
    checked.refusal.clear();
  checked.kernels.clear();
  checked.unfused.reset();
  return checked;
}

} // namespace lh::payload
