#include "bundle/Linker.h"

#include "bundle/Scratch.h"
#include "support/Sha256.h"

#include <algorithm>
#include <set>

namespace lh::bundle {

Linker::Linker(const Signature &signature) : whole{buffersOf(signature)} {
  for (const Declaration &input : signature.inputs)
    if (input.constant)
      unchanging.insert(input.name);
}

std::string Linker::addFile(const std::string &name, const std::string &bytes) {
  for (const auto &[known, contents] : whole.files)
    if (contents == bytes)
      return known;
  return whole.files.emplace(cat(whole.files.size(), '-', name), bytes).first->first;
}

bool Linker::hasBuffer(const std::string &name) const {
  return std::ranges::any_of(whole.buffers,
                             [&](const Buffer &buffer) { return buffer.tensor.name == name; });
}

void Linker::addConstant(const TensorSpec &tensor, const std::string &bytes) {
  whole.buffers.push_back({tensor, Buffer::Role::Constant, {}, addFile("constant.bin", bytes)});
}

static std::vector<std::string> formulasOfShape(const Buffer &buffer) {
  std::vector<std::string> shape = buffer.shapeFormulas;
  shape.resize(buffer.tensor.shape.size());
  for (size_t i = 0; i < shape.size(); ++i)
    if (shape[i].empty())
      shape[i] = cat(buffer.tensor.shape[i]);
  return shape;
}

static bool hasFormulas(const Launch &launch) {
  return !std::ranges::all_of(launch.gridFormulas, &std::string::empty) ||
         !std::ranges::all_of(launch.arguments, &std::string::empty, &Argument::formula);
}

bool Linker::isConstant(const std::string &buffer) const {
  return unchanging.contains(buffer) ||
         (hasBuffer(buffer) &&
          whole.buffers[whole.bufferIndex(buffer)].role == Buffer::Role::Constant);
}

/// A whole kernel runs once if it derives an intermediate result from constant inputs. Otherwise
/// only those of its launches do that copy a constant operand.
void Linker::markLaunchesThatRunOnce(Program &part, const Placement &placement) {
  std::set<std::string> changing;
  std::vector<std::string> results;
  bool derived = false, intermediate = true;
  for (size_t i = 0; i < placement.buffers.size(); ++i) {
    const Buffer &buffer = part.buffers[i];
    const std::string &name = placement.buffers[i];
    if (buffer.role == Buffer::Role::Output) {
      results.push_back(name);
      intermediate &=
          !hasBuffer(name) || whole.buffers[whole.bufferIndex(name)].role != Buffer::Role::Output;
    } else if (isConstant(name) && std::ranges::all_of(buffer.shapeFormulas, &std::string::empty)) {
      derived |= unchanging.contains(name);
    } else {
      changing.insert(buffer.tensor.name);
    }
  }
  bool wholeKernel = derived && intermediate && changing.empty() && placement.when.empty() &&
                     std::ranges::none_of(part.launches, hasFormulas);
  if (wholeKernel)
    unchanging.insert(results.begin(), results.end());
  for (Launch &launch : part.launches) {
    bool readsChanging = std::ranges::any_of(launch.arguments, [&](const Argument &argument) {
      return changing.contains(argument.buffer);
    });
    launch.once = wholeKernel || (launch.once && !readsChanging && !hasFormulas(launch));
  }
}

void Linker::add(Program part, const Placement &placement) {
  markLaunchesThatRunOnce(part, placement);
  std::map<std::string, const Buffer *> renamed;
  size_t next = 0;
  for (Buffer &buffer : part.buffers) {
    renamed[buffer.tensor.name] = &buffer;
    bool isOwn = buffer.role == Buffer::Role::Scratch || buffer.role == Buffer::Role::Constant;
    buffer.tensor.name = isOwn ? cat("scratch", scratchCount++) : placement.buffers.at(next++);
    if (buffer.role == Buffer::Role::Constant)
      addConstant(buffer.tensor, part.files.at(buffer.file));
    else if (!hasBuffer(buffer.tensor.name))
      whole.buffers.emplace_back(buffer).role = Buffer::Role::Scratch;
  }
  for (const Buffer &buffer : part.buffers)
    if (!buffer.startsAs.empty())
      whole.buffers[whole.bufferIndex(buffer.tensor.name)].startsAs =
          renamed.at(buffer.startsAs)->tensor.name;
  for (Launch &launch : part.launches) {
    launch.file = addFile(launch.file, part.files.at(launch.file));
    launch.variant = placement.variant;
    launch.when = placement.when;
    launch.kernel = static_cast<int64_t>(placement.kernel);
    for (Argument &argument : launch.arguments) {
      if (argument.buffer.empty())
        continue;
      const Buffer &buffer = *renamed.at(argument.buffer);
      argument.buffer = buffer.tensor.name;
      if (!argument.box.empty())
        argument.shape = formulasOfShape(buffer);
    }
    whole.launches.push_back(launch);
  }
  if (part.kernel.is_null())
    part.kernel = Json::object();
  for (const Json &remark : member(part.kernel, "remarks"))
    if (std::find(remarks.begin(), remarks.end(), remark) == remarks.end())
      remarks.push_back(remark);
  spills = std::max(spills, member(part.kernel, "spill_bytes"));
  part.kernel.erase("sha256");
  part.kernel.erase("remarks");
  if (placement.isRoot)
    (placement.variant.empty() ? whole.kernel : whole.kernel["variants"][placement.variant]) =
        part.kernel;
}

void Linker::addReference(const Program &reference) {
  for (const Buffer &buffer : reference.buffers)
    if (!hasBuffer(buffer.tensor.name))
      whole.buffers.push_back(buffer);
  Launch &launch = whole.reference.emplace(reference.launches.front());
  launch.file = addFile(launch.file, reference.files.at(launch.file));
}

Program Linker::finish() {
  shareScratch(whole);
  for (Launch &launch : whole.launches)
    for (Argument &argument : launch.arguments)
      if (!argument.box.empty() &&
          argument.shape == formulasOfShape(whole.buffers[whole.bufferIndex(argument.buffer)]))
        argument.shape.clear();

  // Every file once, in the order in which a bundle's reader meets them.
  std::string code;
  std::set<std::string> seen = {""};
  auto append = [&](const std::string &file) {
    if (seen.insert(file).second)
      code += whole.files.at(file);
  };
  for (const Launch &launch : whole.launches)
    append(launch.file);
  if (whole.reference)
    append(whole.reference->file);
  for (const Buffer &buffer : whole.buffers)
    append(buffer.file);
  if (!remarks.empty())
    whole.kernel["remarks"] = remarks;
  if (whole.kernel.contains("spill_bytes"))
    whole.kernel["spill_bytes"] = spills;
  whole.kernel["sha256"] = sha256(code);
  return std::move(whole);
}

} // namespace lh::bundle
