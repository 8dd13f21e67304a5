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
  for (const bundle::Buffer &buffer : buffers)
    if (const TensorSpec &tensor = buffer.tensor;
        static_cast<uint64_t>(tensor.bytes()) > device.maxAllocationBytes)
      return Refusal{"device-memory", cat("'", tensor.name, "' needs ", formatBytes(tensor.bytes()),
                                          ", and this driver allocates at most ",
                                          formatBytes(device.maxAllocationBytes),
                                          " at once; upgrade it, or choose smaller sizes")};
  // The inputs for the check and for timing, the output, and the three tensors of the reference.
  uint64_t onHost =
      2 * static_cast<uint64_t>(workload.bytes()) + (device.sharesHostMemory ? total : 0);
  for (const TensorSpec &output : workload.outputs())
    onHost += 2 * output.bytes() + output.elements();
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

LoadedProgram loadProgram(Device &device, const bundle::Program &program) {
  auto load = [&](bool once) {
    bundle::Program part =
        program.only([&](const bundle::Launch &launch) { return launch.once == once; });
    part.kernel = program.kernel;
    return part.launches.empty() ? nullptr : device.load(part);
  };
  LoadedProgram loaded{
      .buffers = program.buffers, .executable = load(false), .preparation = load(true)};
  for (const bundle::Buffer &buffer : program.buffers) {
    if (buffer.role == Role::Constant)
      loaded.constants[buffer.tensor.name] = program.files.at(buffer.file);
    if (program.isPrepared(buffer))
      loaded.prepared.insert(buffer.tensor.name);
  }
  return loaded;
}

constexpr int64_t slabAlignment = 256, cacheLine = 64;

/// No driver allocates nothing.
static std::unique_ptr<Memory> allocateFor(Device &device, const TensorSpec &tensor) {
  return device.allocate(tensor.bytes() > 0 ? tensor.bytes() : slabAlignment);
}

static std::span<const std::byte> elementsOf(const LoadedProgram &loaded,
                                             const TensorSpec &constant) {
  return std::as_bytes(std::span(loaded.constants.at(constant.name)));
}

CheckResult runChecked(Device &device, const LoadedProgram &loaded, const Problem &problem,
                       Tensors &outputs) {
  std::map<std::string, std::unique_ptr<Memory>> memories;
  Bindings bindings;
  for (const bundle::Buffer &buffer : loaded.buffers) {
    const TensorSpec &tensor = buffer.tensor;
    Memory &memory = *(memories[tensor.name] = allocateFor(device, tensor));
    bindings.push_back(memory.address());
    if (tensor.bytes() == 0)
      continue;
    const std::string &source = buffer.startsAs.empty() ? tensor.name : buffer.startsAs;
    if (loaded.constants.contains(source))
      memory.upload(0, elementsOf(loaded, {source}));
    else if (buffer.role == Role::Input || !buffer.startsAs.empty())
      memory.upload(0, tensorNamed(problem.inputs, source).bytes);
    else
      poison(memory, tensor);
  }
  if (loaded.preparation)
    loaded.preparation->run(bindings);
  if (loaded.executable)
    loaded.executable->run(bindings);
  outputs.clear();
  for (const TensorSpec &spec : problem.workload.outputs())
    if (Tensor &output = outputs.emplace_back(spec); spec.bytes() > 0)
      memories.at(spec.name)->download(0, output.bytes);
  CheckResult result = check(outputs, problem.references);
  for (const Tensor &input : problem.inputs)
    if (auto memory = memories.find(input.spec.name);
        memory != memories.end() && !holds(*memory->second, input))
      result.failure = cat("the kernel wrote to its input '", input.spec.name, "'");
  return result;
}

TimingBench::TimingBench(Device &device, const Workload &workload, const Tensors &inputs, bool cold,
                         uint64_t constantBytes)
    : device(device), inputs(inputs), cold(cold) {
  uint64_t touched = constantBytes;
  for (const std::vector<TensorSpec> &tensors : {workload.inputs(), workload.outputs()})
    for (const TensorSpec &tensor : tensors)
      touched += roundUp(std::max<int64_t>(tensor.bytes(), 1), cacheLine);
  // Replacement is not quite least-recently-used, hence the margin. A set far larger than the
  // cache pushes itself out.
  uint64_t cache = device.info().cacheBytes;
  if (cold && cache == 0)
    throw DeviceError("the driver gives no cache size, so the cache cannot be made cold; set "
                      "measure.cache to warm");
  if (cold && touched > 0 && touched < 16 * cache)
    copies = 1 + ceilDiv(3 * cache, touched);
  for (const Tensor &input : inputs)
    slabs[input.spec.name] = slabOf(input.spec, input.bytes);
  for (const TensorSpec &output : workload.outputs())
    slabs[output.name] = slabOf(output, Tensor(output).bytes);
}

TimingBench::Slab TimingBench::slabOf(const TensorSpec &spec, std::span<const std::byte> bytes) {
  if (bytes.empty())
    return {allocateFor(device, spec), 0};
  uint64_t stride = roundUp(spec.bytes(), slabAlignment);
  std::vector<std::byte> spare(device.info().spareBytes);
  Slab slab = {device.allocate(stride * copies + spare.size()), stride};
  if (!spare.empty())
    slab.memory->upload(stride * copies, spare);
  // Small copies go up many at a time.
  uint64_t together = std::clamp<uint64_t>(chunkBytes / stride, 1, copies);
  std::vector<std::byte> group(together > 1 ? together * stride : 0);
  for (uint64_t at = 0; at < group.size(); at += stride)
    std::ranges::copy(bytes, &group[at]);
  for (uint64_t copy = 0; copy < copies; copy += together)
    slab.memory->upload(copy * stride, together > 1
                                           ? std::span<const std::byte>(group).first(
                                                 std::min(together, copies - copy) * stride)
                                           : bytes);
  return slab;
}

/// What is prepared takes the place of inputs, and so must be as cold: it gets its copies too.
void TimingBench::prepare(const LoadedProgram &loaded, Placement &placement,
                          const std::map<size_t, size_t> &slabOfBuffer) {
  loaded.preparation->run(placement.first);
  for (auto [buffer, index] : slabOfBuffer) {
    Tensor elements(loaded.buffers[buffer].tensor);
    Slab &slab = ofPrograms[index];
    slab.memory->download(0, elements.bytes);
    slab = slabOf(elements.spec, elements.bytes);
    placement.first[buffer] = slab.memory->address();
    placement.strides[buffer] = slab.stride;
  }
}

TimingBench::Placement TimingBench::place(const LoadedProgram &loaded) {
  Placement placement;
  std::map<size_t, size_t> prepared;
  for (const bundle::Buffer &buffer : loaded.buffers) {
    const TensorSpec &tensor = buffer.tensor;
    if (loaded.prepared.contains(tensor.name) && tensor.bytes() > 0)
      prepared[placement.first.size()] = ofPrograms.size();
    if (loaded.constants.contains(buffer.startsAs))
      ofPrograms.push_back(slabOf(tensor, elementsOf(loaded, {buffer.startsAs})));
    else if (!buffer.startsAs.empty())
      ofPrograms.push_back(slabOf(tensor, tensorNamed(inputs, buffer.startsAs).bytes));
    else if (buffer.role == Role::Scratch)
      ofPrograms.push_back({allocateFor(device, tensor), 0});
    else if (buffer.role == Role::Constant)
      ofPrograms.push_back(slabOf(tensor, elementsOf(loaded, tensor)));
    bool shared =
        buffer.role == Role::Input || (buffer.role == Role::Output && buffer.startsAs.empty());
    const Slab &slab = shared ? slabs.at(tensor.name) : ofPrograms.back();
    placement.first.push_back(slab.memory->address());
    placement.strides.push_back(slab.stride);
  }
  if (loaded.preparation)
    prepare(loaded, placement, prepared);
  return placement;
}

Sampler TimingBench::samplerFor(Executable &executable, const Placement &placement) {
  return [this, &executable, placement](size_t count) {
    std::vector<Bindings> calls(count, placement.first);
    for (Bindings &call : calls) {
      for (size_t i = 0; i < call.size(); ++i)
        call[i] += nextCopy * placement.strides[i];
      nextCopy = (nextCopy + 1) % copies;
    }
    return executable.time(calls);
  };
}

Json TimingBench::method() const {
  return {{"method",
           cat(device.info().timer, cold ? ", cold cache by rotating buffers" : ", warm cache")},
          {"cache", cold ? "cold" : "warm"},
          {"buffer_copies", copies},
          {"fill", "uniform random"}};
}

} // namespace lh
