#pragma once

#include "bundle/Bundle.h"

#include <memory>
#include <span>

namespace lh {

struct DeviceInfo {
  std::string name;
  std::string target;
  bool simulated = false;
  std::string driver;
  std::string uuid;
  /// What `--device` takes to name exactly this one.
  std::string selector;
  int64_t pciId = 0;
  uint64_t memoryBytes = 0;
  uint64_t maxAllocationBytes = 0;
  /// Of the last level.
  uint64_t cacheBytes = 0;
  /// Whether its memory comes out of the host's.
  bool sharesHostMemory = false;
  /// To be written after the end of a buffer that is timed.
  uint64_t spareBytes = 0;
  /// What `Executable::time` reads.
  std::string timer;
  /// Whatever else could explain a change in speed.
  Json details = Json::object();
};

Json toJson(const DeviceInfo &info);
std::string hexOf(std::span<const uint8_t> uuid);

/// A call on the device has failed; the device may be of no more use to this process.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The driver's compiler has refused a kernel.
struct BuildError : DeviceError {
  using DeviceError::DeviceError;
};

/// The machine has no device that could run the kernels, whatever were installed.
struct NoSuchHardware : Error {
  explicit NoSuchHardware(const std::string &message) : Error(ExitCode::Missing, message) {}
};

class Memory {
public:
  virtual ~Memory() = default;
  /// A multiple of 256, if the size is.
  virtual uint64_t address() const = 0;
  virtual void upload(uint64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void download(uint64_t offset, std::span<std::byte> bytes) = 0;
};

/// The address of each of a program's buffers, in their order.
using Bindings = std::vector<uint64_t>;

class Executable {
public:
  virtual ~Executable() = default;
  /// Returns when the last launch has finished.
  virtual void run(const Bindings &bindings) = 0;
  /// Runs once for each of `calls`, at most `maxCalls`, and returns the milliseconds in all.
  virtual double time(std::span<const Bindings> calls) = 0;
  /// Brings a record's `kernel` in line with the code that the driver has built.
  virtual void describeCode(Json &) const {}

  static constexpr size_t maxCalls = 256;
};

/// A library's ways to compute a workload, of which the fastest counts. Their buffers are the
/// workload's inputs, then its output.
using Candidates = std::vector<std::unique_ptr<Executable>>;

/// Its memory and executables must go before it does.
class Device {
public:
  virtual ~Device() = default;
  virtual const DeviceInfo &info() const = 0;
  virtual std::unique_ptr<Memory> allocate(uint64_t bytes) = 0;
  virtual std::unique_ptr<Executable> load(const bundle::Program &program) = 0;

  /// What that many threads can reach, where a device measures it.
  virtual std::optional<double> peakGflops(const Matmul &, int64_t) { return std::nullopt; }
  virtual std::optional<double> peakGbPerS(int64_t) { return std::nullopt; }

  /// Opens a library that runs in this process, and returns its version. Throws `Error` if it is
  /// missing.
  virtual std::string openBaseline(const std::string &name);
  /// Of a library that is open: at least one. Throws `Unsupported`.
  virtual Candidates baseline(const std::string &name, const Workload &workload);
};

/// A `--device`: auto, gpu, gpu:N, sim or cpu.
struct DeviceChoice {
  enum class Kind { Auto, Gpu, Simulator, Cpu };
  DeviceChoice(const std::string &text, const Place &place);

  Kind kind = Kind::Auto;
  std::optional<size_t> index;
};

/// Once for each process: a driver cannot be unloaded. Throws `Error` if there is no such device.
std::unique_ptr<Device> openDevice(const std::string &target, const DeviceChoice &choice);

/// For each GPU that a target's driver shows: {selector, name, driver, usable, ...}.
Json listGpus(const std::string &target);

} // namespace lh
