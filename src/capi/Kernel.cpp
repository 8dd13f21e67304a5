#include "capi/Kernel.h"

#include "capi/Failure.h"
#include "capi/OpenBundle.h"
#include "runtime/Backend.h"

namespace lh::capi {

static Sizes staticSizesOf(const Workload &workload) {
  Sizes sizes = workload.sizes();
  for (const std::string &name : workload.dynamic())
    sizes.erase(name);
  return sizes;
}

struct Kernel::Code {
  Code(OpenBundle opened, const lh_options &options)
      : target(opened.target), point(std::move(opened.point)),
        table(staticSizesOf(point.description.workload)),
        parameters(point.description.workload, table) {
    const Backend &backend = backendOf(target);
    std::string device = options.device ? options.device : "auto";
    DeviceChoice choice(device, {"device"});
    bool mayBeDirect = choice.kind == DeviceChoice::Kind::Auto ||
                       (choice.kind == DeviceChoice::Kind::Gpu && backend.has("gpu")) ||
                       (choice.kind == DeviceChoice::Kind::Cpu && backend.has("cpu"));
    for (const bundle::Buffer &buffer : point.program.buffers)
      if (!buffer.startsAs.empty() && !options.host_memory && !backend.isHost())
        badArgument(
            "'", buffer.tensor.name, "' must be filled before each call, which no launch of this ",
            "bundle does; open it with host_memory, or give the program a kernel that fills it");
    if (options.host_memory)
      runner = copyingRunner(point, parameters, target, device);
    else if (mayBeDirect)
      runner = directRunner(
          point, table,
          backend.openLauncher({choice.index, options.context_handle, options.device_handle}),
          backend.isHost() ? Repacking::WhenNeeded : Repacking::AtOnce);
    else
      badArgument("kernels for '", target, "' cannot use a caller's memory on device '", device,
                  "'");
    for (const Parameter &input : parameters.inputs)
      inputs.push_back(slotOf(input));
    for (const Parameter &output : parameters.outputs)
      outputs.push_back(slotOf(output));
  }

  /// Where a caller's tensor goes.
  struct Slot {
    size_t buffer;
    uint64_t alignment;
  };
  Slot slotOf(const Parameter &parameter) const {
    return {point.program.bufferIndex(parameter.declared.name), runner->alignment(parameter.type)};
  }

  std::string target;
  bundle::Point point;
  FormulaTable table;
  Parameters parameters;
  std::unique_ptr<Runner> runner;
  std::vector<Slot> inputs, outputs;
};

struct Kernel::Constants {
  /// Its memory must go before the device does.
  std::shared_ptr<const Code> code;
  /// What every call starts from.
  Frame frame;
  Repacked repacked;
};

namespace {

/// Borrows the thread's frame. A caller's thread pool may launch again from within a launch.
class BorrowedFrame {
public:
  BorrowedFrame() : frame(spare ? std::move(spare) : std::make_unique<Frame>()) {}
  BorrowedFrame(const BorrowedFrame &) = delete;
  ~BorrowedFrame() { spare = std::move(frame); }
  Frame &operator*() const { return *frame; }
  Frame *operator->() const { return frame.get(); }

private:
  static inline thread_local std::unique_ptr<Frame> spare;
  std::unique_ptr<Frame> frame;
};

} // namespace

Kernel::Kernel(const fs::path &folder, const lh_options &options) {
  try {
    code = std::make_shared<Code>(openBundle(folder, options.point), options);
  } catch (const BuildError &error) {
    throw Failure(LH_BAD_BUNDLE, cat(folder.string(), ": ", error.what()));
  } catch (const std::logic_error &error) {
    throw Failure(LH_BAD_BUNDLE, cat(folder.string(), ": ", error.what()));
  }
  for (size_t i = 0; i < code->inputs.size(); ++i)
    open.push_back(i);
}

const std::string &Kernel::target() const { return code->target; }
const Parameter &Kernel::input(size_t index) const { return code->parameters.inputs[open[index]]; }
const std::vector<Parameter> &Kernel::outputs() const { return code->parameters.outputs; }
const Repacked *Kernel::repacked() const { return constants ? &constants->repacked : nullptr; }

Kernel Kernel::bind(const lh_tensor *tensors, void *queue) const {
  if (constants)
    badArgument("this kernel's constants are bound already; bind those of the one from lh_open");
  auto bound = std::make_shared<Constants>(Constants{code});
  Frame &frame = bound->frame;
  frame.values = code->table.blank();
  frame.addresses.resize(code->point.program.buffers.size());
  Kernel result = *this;
  result.open.clear();
  std::map<size_t, lh_tensor> byInput;
  for (size_t i = 0; i < code->inputs.size(); ++i) {
    if (!input(i).declared.constant) {
      result.open.push_back(i);
      continue;
    }
    if (!tensors)
      badArgument("the constants are null");
    const lh_tensor &tensor = *tensors++;
    byInput[i] = tensor;
    Parameters::read(input(i), tensor, frame.values);
    frame.addresses[code->inputs[i].buffer] = reinterpret_cast<uint64_t>(tensor.data);
  }
  code->table.evaluate(frame.values);
  for (const auto &[i, tensor] : byInput) {
    input(i).requireShape(tensor, frame.values);
    input(i).requireAddress(tensor, frame.values, code->inputs[i].alignment);
  }
  bound->repacked = code->runner->repack(frame, queue);
  result.constants = std::move(bound);
  return result;
}

void Kernel::size(const lh_tensor *inputs, Frame &frame) const {
  if (!inputs && !open.empty())
    badArgument("the inputs are null");
  frame.values = constants ? constants->frame.values : code->table.blank();
  if (constants)
    frame.addresses = constants->frame.addresses;
  else
    frame.addresses.resize(code->point.program.buffers.size());
  for (size_t i = 0; i < open.size(); ++i)
    Parameters::read(input(i), inputs[i], frame.values);
  code->table.evaluate(frame.values);
  for (size_t i = 0; i < open.size(); ++i)
    input(i).requireShape(inputs[i], frame.values);
}

uint64_t Kernel::infer(const lh_tensor *inputs, lh_tensor *tensors) const {
  BorrowedFrame frame;
  size(inputs, *frame);
  uint64_t bytes = code->parameters.isEmpty(frame->values)
                       ? 0
                       : code->runner->workspaceBytes(*frame, repacked());
  for (size_t i = 0; tensors && i < outputs().size(); ++i) {
    const Parameter &output = outputs()[i];
    tensors[i].dtype = output.general.dtype;
    tensors[i].rank = output.general.rank;
    for (size_t dimension = 0; dimension < output.shape.size(); ++dimension)
      tensors[i].shape[dimension] = frame->values[output.shape[dimension]];
  }
  return bytes;
}

void Kernel::requireApart(const lh_tensor *inputs, const lh_tensor *tensors, Workspace workspace,
                          const Values &values) const {
  for (size_t i = 0; i < outputs().size(); ++i) {
    const Parameter &output = outputs()[i];
    uint64_t start = reinterpret_cast<uint64_t>(tensors[i].data),
             end = start + output.bytes(values);
    auto requireOutside = [&](const Parameter &other, const lh_tensor &tensor) {
      auto address = reinterpret_cast<uint64_t>(tensor.data);
      if (address < end && std::max(address, start) < std::min(address + other.bytes(values), end))
        badArgument(output.label, " overlaps ", other.label, "; give it memory of its own");
    };
    for (size_t other = 0; other < open.size(); ++other)
      requireOutside(input(other), inputs[other]);
    for (size_t other = 0; other < i; ++other)
      requireOutside(outputs()[other], tensors[other]);
    if (std::max(workspace.address, start) < std::min(workspace.address + workspace.bytes, end))
      badArgument(output.label, " overlaps the workspace; give it memory of its own");
  }
}

void Kernel::launch(const lh_tensor *inputs, const lh_tensor *tensors, Workspace workspace,
                    void *queue) const {
  BorrowedFrame frame;
  size(inputs, *frame);
  if (!tensors)
    badArgument("the outputs are null");
  auto place = [&](const Parameter &parameter, const lh_tensor &tensor, Code::Slot slot) {
    parameter.requireAddress(tensor, frame->values, slot.alignment);
    frame->addresses[slot.buffer] = reinterpret_cast<uint64_t>(tensor.data);
  };
  for (size_t i = 0; i < open.size(); ++i)
    place(input(i), inputs[i], code->inputs[open[i]]);
  for (size_t i = 0; i < outputs().size(); ++i) {
    outputs()[i].requireForm(tensors[i]);
    outputs()[i].requireShape(tensors[i], frame->values);
    place(outputs()[i], tensors[i], code->outputs[i]);
  }
  requireApart(inputs, tensors, workspace, frame->values);
  if (!code->parameters.isEmpty(frame->values))
    code->runner->launch(*frame, repacked(), workspace, queue);
}

} // namespace lh::capi
