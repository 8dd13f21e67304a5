#pragma once

#include "runtime/Launcher.h"
#include "support/Finding.h"

#include <functional>

namespace lh {

/// A card that can be known without its driver.
struct InstalledCard {
  int64_t pciId;
  std::string label;
};

/// A target as the runtime sees it: how its devices are found and opened.
class Backend {
public:
  virtual ~Backend() = default;
  virtual std::string target() const = 0;
  /// For people, such as "Intel Xe".
  virtual std::string title() const = 0;
  /// The words of `--device` that it has, of "gpu", "sim" and "cpu".
  virtual std::vector<std::string> selectors() const = 0;
  /// These two load a driver, so `lh` leaves them to another process.
  virtual std::unique_ptr<Device> open(const DeviceChoice &choice) const = 0;
  virtual Json listGpus() const { return Json::array(); }
  /// For the C interface. Throws `Error` if the device is missing or cannot run the kernels.
  virtual std::unique_ptr<Launcher> openLauncher(const CallersDevice &) const {
    throw Error(ExitCode::Missing,
                cat("target '", target(), "' cannot launch on a caller's memory; set host_memory"));
  }

  /// Those of the machine that are of a kind that runs its kernels.
  virtual std::vector<InstalledCard> installedCards() const { return {}; }
  /// What `lh doctor` says before it opens a device. `listApart` gives `listGpus`, or throws.
  virtual std::vector<Finding> examine(const std::function<Json()> & /*listApart*/) const {
    return {};
  }
  /// The baselines that run in a process of their own.
  virtual std::vector<std::string> baselinesApart() const { return {}; }
  /// The baselines that `lh doctor` looks for.
  virtual std::vector<std::string> usualBaselines() const { return {}; }

  /// The library that is its device "sim"; empty if it has none.
  virtual fs::path simulator() const { return {}; }
  /// For `lh sim`: the variables under which a program finds the simulator in the driver's place.
  /// `arch` is the card to pose as, or null. It may put files in `folder`.
  using Variables = std::map<std::string, std::string>;
  virtual Variables substituteSimulator(const Json & /*arch*/, const fs::path & /*folder*/) const {
    return {};
  }

  bool has(const std::string &selector) const {
    return std::ranges::count(selectors(), selector) > 0;
  }
  /// Whether its kernels run on the cores that run `lh`.
  bool isHost() const { return has("cpu"); }
};

const std::vector<const Backend *> &allBackends();
/// Throws `Error` if there is none.
const Backend &backendOf(const std::string &target);

} // namespace lh
