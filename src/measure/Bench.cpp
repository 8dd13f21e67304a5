#include "measure/Bench.h"

#include "support/Host.h"
#include "support/Numbers.h"

#include <algorithm>
#include <cstring>

namespace lh {

using Role = bundle::Buffer::Role;

std::optional<Refusal> checkMemory(const DeviceInfo &device,
                                   const std::vector<bundle::Buffer> &buffers,
                                   const Workload &workload) {
  uint64_t total = 0;
  for (const bundle::Buffer &buffer : buffers)
    total = std::min<uint64_t>(total + buffer.tensor.bytes(), uint64_t{1} << 62);
  if (total > device.memoryBytes)
    return Refusal{"device-memory",
                   cat("the buffers need ", formatBytes(total), ", and ", device.name, " has ",
                       formatBytes(device.memoryBytes), "; choose smaller sizes")};
  for (const auto &[tensor, role, formulas] : buffers)
    if (static_cast<uint64_t>(tensor.bytes()) > device.maxAllocationBytes)
      return Refusal{"device-memory", cat("'", tensor.name, "' needs ", formatBytes(tensor.bytes()),
                                          ", and this driver allocates at most ",
                                          formatBytes(device.maxAllocationBytes),
                                          " at once; upgrade it, or choose smaller sizes")};
  // The inputs for the check and for timing, the output, and the three tensors of the reference.
  uint64_t onHost = 2 * static_cast<uint64_t>(workload.bytes()) + 2 * workload.output().bytes() +
                    (device.sharesHostMemory ? total : 0);
  if (onHost > hostMemoryBytes())
    return Refusal{"host-memory",
                   cat("the check needs ", formatBytes(onHost), " of host memory, and there are ",
                       formatBytes(hostMemoryBytes()), "; choose smaller sizes")};
  return std::nullopt;
}

constexpr int64_t chunkBytes = 32 << 20;

static void poison(Memory &memory, const TensorSpec &tensor) {
  std::vector<std::byte> chunk(std::min(chunkBytes, tensor.bytes()), poisonFor(tensor.type));
  for (int64_t done = 0; done < tensor.bytes(); done += chunkBytes)
    memory.upload(done, std::span(chunk).first(std::min(chunkBytes, tensor.bytes() - done)));
}

static bool holds(Memory &memory, const Tensor &tensor) {
  std::vector<std::byte> chunk;
  for (int64_t done = 0; done < tensor.spec.bytes(); done += chunkBytes) {
    chunk.resize(std::min(chunkBytes, tensor.spec.bytes() - done));
    memory.download(done, chunk);
    if (std::memcmp(chunk.data(), &tensor.bytes[done], chunk.size()) != 0)
      return false;
  }
  return true;
}

CheckResult runChecked(Device &device, const Entrant &entrant, const Problem &problem,
                       Tensor &output) {
  std::map<std::string, std::unique_ptr<Memory>> memories;
  Bindings bindings;
  for (const auto &[tensor, role, formulas] : entrant.buffers) {
    Memory &memory = *(memories[tensor.name] = device.allocate(tensor.bytes()));
    if (role == Role::Input)
      memory.upload(0, tensorNamed(problem.inputs, tensor.name).bytes);
    else
      poison(memory, tensor);
    bindings.push_back(memory.address());
  }
  entrant.executable->run(bindings);
  memories.at("out")->download(0, output.bytes);
  CheckResult result = check(output, problem.reference);
  for (const Tensor &input : problem.inputs)
    if (!holds(*memories.at(input.spec.name), input))
      result.failure = cat("the kernel wrote to its input '", input.spec.name, "'");
  return result;
}

constexpr int64_t slabAlignment = 256, cacheLine = 64;

TimingBench::TimingBench(Device &device, const Workload &workload, const Tensors &inputs, bool cold)
    : device(device), cold(cold) {
  Tensor output(workload.output());
  uint64_t touched = roundUp(output.spec.bytes(), cacheLine);
  for (const Tensor &input : inputs)
    touched += roundUp(input.spec.bytes(), cacheLine);
  // Replacement is not quite least-recently-used, hence the margin. A set far larger than the
  // cache pushes itself out.
  uint64_t cache = device.info().cacheBytes;
  if (cold && cache == 0)
    throw DeviceError("the driver gives no cache size, so the cache cannot be made cold; set "
                      "measure.cache to warm");
  if (cold && touched < 16 * cache)
    copies = 1 + ceilDiv(3 * cache, touched);
  for (const Tensor &input : inputs)
    addSlab(input);
  addSlab(output);
}

void TimingBench::addSlab(const Tensor &tensor) {
  uint64_t stride = roundUp(tensor.spec.bytes(), slabAlignment);
  std::vector<std::byte> spare(device.info().spareBytes);
  Slab &slab = slabs[tensor.spec.name] = {device.allocate(stride * copies + spare.size()), stride};
  if (!spare.empty())
    slab.memory->upload(stride * copies, spare);
  // Small copies go up many at a time.
  uint64_t together = std::clamp<uint64_t>(chunkBytes / stride, 1, copies);
  std::vector<std::byte> group(together > 1 ? together * stride : 0);
  for (uint64_t at = 0; at < group.size(); at += stride)
    std::ranges::copy(tensor.bytes, &group[at]);
  for (uint64_t copy = 0; copy < copies; copy += together)
    slab.memory->upload(copy * stride, together > 1
                                           ? std::span<const std::byte>(group).first(
                                                 std::min(together, copies - copy) * stride)
                                           : std::span(tensor.bytes));
}

Sampler TimingBench::samplerFor(const Entrant &entrant) {
  Bindings first, strides;
  for (const auto &[tensor, role, formulas] : entrant.buffers) {
    bool own = role == Role::Scratch;
    first.push_back(
        (own ? scratch.emplace_back(device.allocate(tensor.bytes())) : slabs.at(tensor.name).memory)
            ->address());
    strides.push_back(own ? 0 : slabs.at(tensor.name).stride);
  }
  return [=, this, &entrant](size_t count) {
    std::vector<Bindings> calls(count, first);
    for (Bindings &call : calls) {
      for (size_t i = 0; i < call.size(); ++i)
        call[i] += nextCopy * strides[i];
      nextCopy = (nextCopy + 1) % copies;
    }
    return entrant.executable->time(calls);
  };
}

Json TimingBench::method() const {
  return {{"method",
           cat(device.info().timer, cold ? ", cold cache by rotating buffers" : ", warm cache")},
          {"cache", cold ? "cold" : "warm"},
          {"buffer_copies", copies}};
}

} // namespace lh
