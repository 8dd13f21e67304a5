// What lh_launch costs over the bare launches of a bundle's first point, with their arguments
// ready. The two take turns, and the least of each counts.
//
// Usage: lh-call-cost BUNDLE

#include "lh/lh.h"
#include "runtime/Backend.h"

#include <chrono>
#include <iostream>

using namespace lh;

namespace {

constexpr int callsPerTurn = 100, turns = 300;

void check(lh_status status) {
  if (status != LH_OK)
    throw std::runtime_error(lh_last_error());
}

lh_tensor tensorOf(const TensorSpec &spec, uint64_t address) {
  lh_tensor tensor = {reinterpret_cast<void *>(address), static_cast<lh_dtype>(spec.type),
                      static_cast<int32_t>(spec.shape.size())};
  std::ranges::copy(spec.shape, tensor.shape);
  return tensor;
}

/// Of one call, on the host. A GPU's queue is emptied first, so that it never fills.
double microsecondsOf(const auto &call, Memory &anyMemory) {
  std::byte first;
  anyMemory.download(0, {&first, 1});
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < callsPerTurn; ++i)
    call();
  std::chrono::duration<double, std::micro> all = std::chrono::steady_clock::now() - start;
  return all.count() / callsPerTurn;
}

void measure(const char *folder) {
  bundle::Bundle bundle = bundle::read(folder);
  const Workload &workload = bundle.points.front().description.workload;
  bundle::Program program = bundle.points.front().program.at(workload.sizes());
  std::unique_ptr<Device> device = openDevice(bundle.target, DeviceChoice("auto", {}));
  std::unique_ptr<Launcher> launcher = backendOf(bundle.target).openLauncher({});
  std::vector<std::unique_ptr<Memory>> memory;
  Bindings bindings;
  for (const bundle::Buffer &buffer : program.buffers) {
    memory.push_back(launcher->allocate(buffer.tensor.bytes()));
    memory.back()->upload(0, std::vector<std::byte>(buffer.tensor.bytes()));
    bindings.push_back(memory.back()->address());
  }
  std::vector<std::pair<std::unique_ptr<Entry>, Dispatch>> launches;
  launches.reserve(program.launches.size());
  for (const bundle::Launch &launch : program.launches)
    launches.emplace_back(launcher->load(program, launch), dispatchOf(program, launch, bindings));

  std::vector<lh_tensor> inputs, outputs;
  for (const TensorSpec &spec : workload.inputs())
    inputs.push_back(tensorOf(spec, bindings[program.bufferIndex(spec.name)]));
  for (const TensorSpec &spec : workload.outputs())
    outputs.push_back(tensorOf(spec, bindings[program.bufferIndex(spec.name)]));
  lh_kernel *kernel = nullptr;
  size_t bytes = 0;
  check(lh_open(folder, nullptr, &kernel));
  check(lh_infer(kernel, inputs.data(), nullptr, &bytes));
  std::unique_ptr<Memory> workspace = launcher->allocate(bytes + 1);
  auto *address = reinterpret_cast<void *>(workspace->address());

  auto launchBare = [&] {
    for (const auto &[entry, dispatch] : launches)
      entry->start(dispatch, nullptr);
  };
  auto launchFromC = [&] {
    check(lh_launch(kernel, inputs.data(), outputs.data(), address, bytes, nullptr));
  };
  double bare = HUGE_VAL, fromC = HUGE_VAL;
  for (int turn = 0; turn < turns; ++turn) {
    bare = std::min(bare, microsecondsOf(launchBare, *workspace));
    fromC = std::min(fromC, microsecondsOf(launchFromC, *workspace));
  }
  std::cout << "bare_us=" << bare << " c_us=" << fromC << " cost_us=" << fromC - bare << '\n';
  lh_close(kernel);
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 2)
    throw std::invalid_argument("usage: lh-call-cost BUNDLE");
  measure(argv[1]);
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
