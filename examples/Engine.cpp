// What an inference engine does with a bundle from `lh pack --best`: it keeps one set of buffers,
// and for each request launches the variant that suits its number of rows.
//
// Usage: lh-engine-example BUNDLE DEVICE M...

#include "bundle/Bundle.h"
#include "runtime/Device.h"

#include <iostream>

using namespace lh;

namespace {

class Engine {
public:
  Engine(const fs::path &folder, const std::string &deviceName)
      : bundle(bundle::read(folder)),
        device(openDevice(bundle.target, DeviceChoice(deviceName, {"DEVICE"}))) {}

  /// With every input all ones. Returns the last element of the output.
  double serve(int64_t rows) {
    Workload workload = bundle.points.front().description.workload;
    workload.setSize("m", rows);
    bundle::validate(bundle.points.front().program, workload);
    // The formulas become numbers here, and the other variants' launches go.
    bundle::Program program = bundle.points.front().program.at(workload.sizes());
    variant = program.launches.front().variant;

    Bindings bindings;
    for (const bundle::Buffer &buffer : program.buffers) {
      Memory &memory = atLeast(buffer.tensor);
      if (buffer.role == bundle::Buffer::Role::Input)
        memory.upload(0, onesFor(buffer.tensor));
      else if (buffer.role == bundle::Buffer::Role::Constant)
        memory.upload(0, std::as_bytes(std::span(program.files.at(buffer.file))));
      bindings.push_back(memory.address());
    }
    device->load(program)->run(bindings);

    TensorSpec output = workload.outputs().front();
    std::vector<std::byte> last(bytesOf(output.type));
    atLeast(output).download(output.bytes() - last.size(), last);
    return loadValue(output.type, last.data());
  }

  std::string variant;

private:
  /// A buffer grows, and never shrinks.
  Memory &atLeast(const TensorSpec &tensor) {
    auto &[bytes, memory] = buffers[tensor.name];
    if (bytes < tensor.bytes())
      memory = device->allocate(bytes = tensor.bytes());
    return *memory;
  }

  static std::vector<std::byte> onesFor(const TensorSpec &tensor) {
    std::vector<std::byte> bytes(tensor.bytes());
    for (size_t at = 0; at < bytes.size(); at += bytesOf(tensor.type))
      storeValue(tensor.type, 1, &bytes[at]);
    return bytes;
  }

  bundle::Bundle bundle;
  std::unique_ptr<Device> device;
  std::map<std::string, std::pair<int64_t, std::unique_ptr<Memory>>> buffers;
};

} // namespace

int main(int argc, char **argv) try {
  if (argc < 4)
    throw std::invalid_argument("usage: lh-engine-example BUNDLE DEVICE M...");
  Engine engine(argv[1], argv[2]);
  for (const char *rows : std::span(argv + 3, argv + argc)) {
    double last = engine.serve(std::stoll(rows));
    std::cout << "m=" << rows << " variant=" << engine.variant << " last=" << last << '\n';
  }
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
