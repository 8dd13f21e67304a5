// A program's buffers and launches, and what must hold of them.

#include "bundle/Private.h"

#include "support/Sha256.h"

#include <algorithm>
#include <set>

namespace lh::bundle {

void Program::setCode(const std::string &file, const std::string &code) {
  files = {{file, code}};
  for (Launch &launch : launches)
    launch.file = file;
  kernel = {{"sha256", sha256(code)}};
}

size_t Program::bufferIndex(const std::string &name) const {
  for (size_t i = 0; i < buffers.size(); ++i)
    if (buffers[i].tensor.name == name)
      return i;
  invalid("there is no buffer '", name, "'");
}

static int64_t valueOf(const std::string &formula, int64_t number, const Sizes &sizes) {
  return formula.empty() ? number : evaluateFormula(formula, sizes);
}

static Launch launchAt(Launch launch, const Sizes &sizes) {
  for (size_t i = 0; i < launch.grid.size(); ++i)
    launch.grid[i] = valueOf(std::exchange(launch.gridFormulas[i], ""), launch.grid[i], sizes);
  for (Argument &argument : launch.arguments) {
    argument.value = valueOf(std::exchange(argument.formula, ""), argument.value, sizes);
    for (std::string &size : argument.shape)
      size = cat(evaluateFormula(size, sizes));
  }
  launch.when.clear();
  return launch;
}

Program Program::at(const Sizes &sizes) const {
  Program result{.kernel = kernel};
  std::set<std::string> used;
  for (const Launch &launch : launches)
    if (valueOf(launch.when, 1, sizes) != 0) {
      result.launches.push_back(launchAt(launch, sizes));
      for (const Argument &argument : launch.arguments)
        used.insert(argument.buffer);
      if (const Json &own = member(member(kernel, "variants"), launch.variant); own.is_object())
        result.kernel.update(own);
    }
  auto isLeftOut = [&](const Launch &launch) {
    return std::ranges::count(result.launches, launch.kernel, &Launch::kernel) == 0;
  };
  if (std::ranges::any_of(launches, isLeftOut))
    invalid("no variant of the kernel takes the sizes ", plainText(sizes));
  if (result.kernel.is_object())
    result.kernel.erase("variants");
  if (reference)
    result.reference = launchAt(*reference, sizes);
  for (const auto &[name, bytes] : files)
    if (std::ranges::count(result.launches, name, &Launch::file) ||
        std::ranges::count(buffers, name, &Buffer::file) || (reference && reference->file == name))
      result.files[name] = bytes;
  for (const Buffer &buffer : buffers) {
    if (buffer.role == Buffer::Role::Scratch && !used.contains(buffer.tensor.name))
      continue;
    std::vector<int64_t> &shape =
        result.buffers
            .emplace_back(Buffer{buffer.tensor, buffer.role, {}, buffer.file, buffer.startsAs})
            .tensor.shape;
    for (size_t i = 0; i < buffer.shapeFormulas.size(); ++i)
      shape[i] = valueOf(buffer.shapeFormulas[i], shape[i], sizes);
  }
  return result;
}

Program Program::only(const std::function<bool(const Launch &)> &keeps) const {
  Program part{buffers};
  for (const Launch &launch : launches)
    if (keeps(launch)) {
      part.launches.push_back(launch);
      part.files.emplace(launch.file, files.at(launch.file));
    }
  return part;
}

bool Program::isPrepared(const Buffer &buffer) const {
  auto isNamed = [&](bool once) {
    return std::ranges::any_of(launches, [&](const Launch &launch) {
      return launch.once == once &&
             std::ranges::count(launch.arguments, buffer.tensor.name, &Argument::buffer) > 0;
    });
  };
  return buffer.role == Buffer::Role::Scratch && isNamed(true) && isNamed(false);
}

Buffer bufferOf(const Declaration &tensor, Buffer::Role role) {
  Buffer buffer{{tensor.name, tensor.type}, role};
  for (const Json &size : shapeToJson(tensor.shape))
    readSize(size, buffer.tensor.shape.emplace_back(), buffer.shapeFormulas.emplace_back());
  return buffer;
}

std::vector<Buffer> buffersOf(const Signature &signature) {
  std::vector<Buffer> buffers;
  buffers.reserve(signature.inputs.size() + signature.outputs.size());
  for (const Declaration &input : signature.inputs)
    buffers.push_back(bufferOf(input, Buffer::Role::Input));
  for (const Declaration &output : signature.outputs)
    buffers.push_back(bufferOf(output, Buffer::Role::Output));
  return buffers;
}

std::vector<Launch *> allLaunches(Program &program) {
  std::vector<Launch *> all;
  all.reserve(program.launches.size() + 1);
  for (Launch &launch : program.launches)
    all.push_back(&launch);
  if (program.reference)
    all.push_back(&*program.reference);
  return all;
}

static void validateStart(const Buffer &buffer, const Buffer &source) {
  if ((source.role != Buffer::Role::Input && source.role != Buffer::Role::Constant) ||
      source.tensor.bytes() != buffer.tensor.bytes())
    invalid("buffer '", buffer.tensor.name,
            "' can start only as an input or a constant of its size");
}

static void validateLaunchesThatRunOnce(const Program &program, const Signature &signature) {
  for (const Launch &launch : program.launches)
    for (const std::vector<Declaration> &tensors : {signature.inputs, signature.outputs})
      for (const Declaration &tensor : tensors)
        if (launch.once && !tensor.constant &&
            std::ranges::count(launch.arguments, tensor.name, &Argument::buffer) > 0)
          invalid("'", launch.entry, "' runs once, and takes '", tensor.name,
                  "', which is no constant input; remove its 'once'");
}

void validate(const Program &general, const Workload &workload) {
  for (const std::string &size : workload.dynamic())
    if (workload.sizes().at(size) > maxDynamicSize)
      invalid("a dynamic size is at most ", maxDynamicSize, ", and ", size, " is ",
              workload.sizes().at(size));
  Program program = general.at(workload.sizes());
  std::vector<Buffer> wanted =
      Program{buffersOf(workload.signature())}.at(workload.sizes()).buffers;
  for (const Buffer &buffer : wanted) {
    const TensorSpec &tensor = buffer.tensor;
    const Buffer &found = program.buffers[program.bufferIndex(tensor.name)];
    // Bundles of version 0.1 have the dimensions of a user's tensors collapsed.
    bool same = workload.source.is_null()
                    ? found.tensor == tensor
                    : found.tensor.type == tensor.type && found.tensor.bytes() == tensor.bytes();
    if (!same || found.role != buffer.role)
      invalid("buffer '", tensor.name, "' is ", join(found.tensor.shape, "x"), 'x',
              nameOf(found.tensor.type), ", and the workload has it as an ",
              roleNames[static_cast<int>(buffer.role)], " of ", join(tensor.shape, "x"), 'x',
              nameOf(tensor.type), "; give the sizes and types that the kernel was made for");
  }
  auto outside = [](int64_t size) { return size < 1 || size > UINT32_MAX; };
  size_t scratch = 0;
  for (const Buffer &buffer : program.buffers) {
    scratch += buffer.role == Buffer::Role::Scratch || buffer.role == Buffer::Role::Constant;
    if (std::ranges::any_of(buffer.tensor.shape, [](int64_t size) { return size < 0; }))
      invalid("buffer '", buffer.tensor.name, "' has a size below 0");
    if (!buffer.startsAs.empty())
      validateStart(buffer, program.buffers[program.bufferIndex(buffer.startsAs)]);
  }
  if (program.buffers.size() != wanted.size() + scratch)
    invalid("the kernel has an input or output that the workload lacks");
  if (!workload.source.is_null() && !program.reference)
    invalid("a point of the user's own MLIR needs its 'reference'");
  for (const Launch *launch : allLaunches(program)) {
    if (std::ranges::any_of(launch->grid, outside) || std::ranges::any_of(launch->block, outside))
      invalid("the grid and block of '", launch->entry, "' must be from 1 to ", UINT32_MAX);
    for (const Argument &argument : launch->arguments)
      if (!argument.buffer.empty())
        program.bufferIndex(argument.buffer);
  }
  validateLaunchesThatRunOnce(program, workload.signature());
}

} // namespace lh::bundle
