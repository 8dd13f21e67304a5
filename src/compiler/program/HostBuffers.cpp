#include "compiler/program/HostBuffers.h"

namespace lh {

using Role = bundle::Buffer::Role;

/// Far from any size or count that a kernel may take.
constexpr HostBuffers::Address firstAddress = uint64_t{0x5a} << 56, spacing = uint64_t{1} << 40;

template <typename... Parts>
[[noreturn]] static void cannotFollow(const Parts &...parts) {
  throw std::invalid_argument(cat(parts...));
}

size_t HostBuffers::add(Storage storage) {
  storages.push_back(std::move(storage));
  return storages.size() - 1;
}

HostBuffers::Address HostBuffers::allocate(int64_t bytes) {
  if (static_cast<uint64_t>(bytes) >= spacing)
    cannotFollow("no device can allocate ", bytes, " bytes");
  allocations.push_back({add({bytes})});
  return firstAddress + (allocations.size() - 1) * spacing;
}

HostBuffers::Address HostBuffers::addInput(const TensorSpec &input, bool mayBeWritten) {
  Address address = allocate(input.bytes());
  storages.back().source = inputs.emplace_back(input).name;
  storages.back().isWritable = mayBeWritten;
  return address;
}

/// No input's name has a space.
std::string HostBuffers::nameConstant(const std::string &bytes) {
  return constants.emplace(cat("constant ", constants.size()), bytes).first->first;
}

HostBuffers::Address HostBuffers::addConstant(const std::string &bytes) {
  Address address = allocate(std::ssize(bytes));
  storages.back().source = nameConstant(bytes);
  return address;
}

bool HostBuffers::owns(Address address) const {
  return (address - firstAddress) / spacing < allocations.size();
}

void HostBuffers::noteAlignment(Address address, int64_t alignment) {
  if (owns(address))
    storages[startingAt(address / spacing * spacing).storage].bytes -= alignment;
}

HostBuffers::Allocation &HostBuffers::startingAt(Address address) {
  if (!owns(address) || address % spacing != 0)
    cannotFollow("this address is not the start of a buffer; use whole buffers on the host, and "
                 "take their parts in a kernel");
  return allocations[(address - firstAddress) / spacing];
}

size_t HostBuffers::storageAt(Address address) {
  if (startingAt(address).isStale)
    cannotFollow("this needs a true copy of what a kernel has had, and a bundle has only launches; "
                 "make that copy in a kernel");
  return startingAt(address).storage;
}

void HostBuffers::copy(Address to, Address from, int64_t bytes) {
  size_t source = storageAt(from);
  Allocation &target = startingAt(to);
  if (storages[source].bytes != bytes || storages[target.storage].bytes != bytes)
    cannotFollow("this copies a part of a buffer; make that copy in a kernel");
  target = {storages[source].isLaunched ? source : add(storages[source])};
}

void HostBuffers::fill(Address to, const std::string &element, int64_t count) {
  Allocation &target = startingAt(to);
  if (storages[target.storage].bytes != count * std::ssize(element))
    cannotFollow("this fills a part of a buffer; fill it in a kernel");
  std::string bytes;
  for (int64_t i = 0; i < count; ++i)
    bytes += element;
  target = {add({std::ssize(bytes), nameConstant(bytes), /*isWritable=*/true})};
}

std::string HostBuffers::use(Address address) {
  size_t storage = storageAt(address);
  storages[storage].isLaunched = true;
  for (Allocation &other : allocations)
    other.isStale |= other.storage == storage && &other != &startingAt(address);
  return cat(storage);
}

void HostBuffers::finish(bundle::Program &program, const std::vector<TensorSpec> &outputs,
                         const std::vector<Address> &results) {
  std::map<size_t, std::string> names;
  std::set<std::string> needed;
  for (const TensorSpec &input : inputs)
    program.buffers.push_back({input, Role::Input});
  for (size_t i = 0; i < outputs.size(); ++i) {
    size_t index = storageAt(results[i]);
    const Storage &storage = storages[index];
    if (!names.emplace(index, outputs[i].name).second || storage.bytes != outputs[i].bytes())
      cannotFollow("the output '", outputs[i].name, "' needs a whole buffer of its own");
    program.buffers.push_back(
        {.tensor = outputs[i], .role = Role::Output, .startsAs = storage.source});
    needed.insert(storage.source);
  }

  auto ofBytes = [](const std::string &name, int64_t count) {
    return TensorSpec{name, DType::I8, {count}};
  };
  for (size_t index = 0; index < storages.size(); ++index) {
    const Storage &storage = storages[index];
    if (!storage.isLaunched || names.contains(index))
      continue;
    bool isScratch = storage.source.empty() || storage.isWritable;
    names[index] = isScratch ? cat("scratch ", index) : storage.source;
    needed.insert(storage.source);
    if (isScratch)
      program.buffers.push_back({.tensor = ofBytes(names[index], storage.bytes),
                                 .role = Role::Scratch,
                                 .startsAs = storage.source});
  }
  for (const auto &[name, bytes] : constants)
    if (needed.contains(name)) {
      program.buffers.push_back(
          {.tensor = ofBytes(name, std::ssize(bytes)), .role = Role::Constant, .file = name});
      program.files[name] = bytes;
    }
  for (bundle::Launch &launch : program.launches)
    for (bundle::Argument &argument : launch.arguments)
      if (!argument.buffer.empty())
        argument.buffer = names.at(std::stoul(argument.buffer));
}

} // namespace lh
