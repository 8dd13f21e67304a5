#include "bundle/Linker.h"

#include "support/Sha256.h"

#include <algorithm>

namespace lh::bundle {

Linker::Linker(const Workload &workload)
    : products(productsOf(workload)), root(rootProductOf(workload)), outer(buffersOf(workload)) {}

std::string Linker::addFile(const std::string &name, const std::string &bytes) {
  for (const auto &[known, contents] : whole.files)
    if (contents == bytes)
      return known;
  code += bytes;
  return whole.files.emplace(cat(whole.files.size(), '-', name), bytes).first->first;
}

static const std::string &nameOfBuffer(const Buffer &buffer) { return buffer.tensor.name; }

void Linker::addBuffer(const Buffer &buffer) {
  if (std::ranges::count(whole.buffers, buffer.tensor.name, nameOfBuffer))
    return;
  auto own = std::ranges::find(outer, buffer.tensor.name, nameOfBuffer);
  whole.buffers.emplace_back(buffer).role = own == outer.end() ? Buffer::Role::Scratch : own->role;
}

void Linker::add(size_t product, Program part, const std::string &variant,
                 const std::string &when) {
  std::map<std::string, std::string> names;
  for (size_t next = 0; Buffer &buffer : part.buffers) {
    std::string &name = names[buffer.tensor.name];
    buffer.tensor.name = name = buffer.role == Buffer::Role::Scratch
                                    ? cat("scratch", scratchCount++)
                                    : products[product].buffers.at(next++);
    addBuffer(buffer);
  }
  for (Launch &launch : part.launches) {
    launch.file = addFile(launch.file, part.files.at(launch.file));
    launch.variant = variant;
    launch.when = when;
    for (Argument &argument : launch.arguments)
      argument.buffer = names[argument.buffer];
    whole.launches.push_back(launch);
  }
  part.kernel.erase("sha256");
  if (product == root)
    (variant.empty() ? whole.kernel : whole.kernel["variants"][variant]) = part.kernel;
}

void Linker::addReference(const Program &reference) {
  for (const Buffer &buffer : reference.buffers)
    addBuffer(buffer);
  Launch &launch = whole.reference.emplace(reference.launches.front());
  launch.file = addFile(launch.file, reference.files.at(launch.file));
}

Program Linker::finish() {
  // The workload's own come first, in their order.
  auto next = whole.buffers.begin();
  for (const Buffer &wanted : outer)
    if (auto found = std::ranges::find(whole.buffers, wanted.tensor.name, nameOfBuffer);
        found != whole.buffers.end())
      std::rotate(next++, found, found + 1);
  whole.kernel["sha256"] = sha256(code);
  return std::move(whole);
}

} // namespace lh::bundle
