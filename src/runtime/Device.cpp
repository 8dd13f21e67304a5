#include "runtime/Device.h"

#include "runtime/Backend.h"
#include "workload/Task.h"

#include <charconv>

namespace lh {

Json toJson(const DeviceInfo &info) {
  Json json = {{"name", info.name},
               {"target", info.target},
               {"simulated", info.simulated},
               {"driver", info.driver},
               {"uuid", info.uuid},
               {"selector", info.selector},
               {"pci_id", info.pciId},
               {"memory_bytes", info.memoryBytes},
               {"cache_bytes", info.cacheBytes}};
  json.update(info.details);
  return json;
}

std::string hexOf(std::span<const uint8_t> uuid) {
  std::string text;
  for (int byte : uuid)
    text += cat(std::hex, byte >> 4, byte & 15);
  return text;
}

std::string Device::openBaseline(const std::string &name) {
  throw Error(ExitCode::Missing,
              cat("baseline '", name, "' is not available for target ", info().target,
                  " in lh " LH_VERSION "; remove it, or say --set 'baselines=[]'"));
}

Candidates Device::baseline(const std::string &name, const Workload &) {
  throw Unsupported("there is no baseline " + name);
}

DeviceChoice::DeviceChoice(const std::string &text, const Place &place) {
  const std::vector<std::string> names = {"auto", "gpu", "sim", "cpu"};
  std::string word = lowercase(text);
  if (size_t number; word.starts_with("gpu:")) {
    const char *end = word.data() + word.size();
    if (auto [stop, error] = std::from_chars(word.data() + 4, end, number);
        error != std::errc() || stop != end)
      badInput(place,
               "expected a card's number after 'gpu:', as in gpu:0; 'lh devices' lists them");
    index = number;
    word = "gpu";
  }
  auto found = std::ranges::find(names, word);
  if (found == names.end())
    badInput(place, "unknown device '", text, "'; ",
             suggest(text, {"auto", "gpu", "gpu:N", "sim", "cpu"}));
  kind = static_cast<Kind>(found - names.begin());
}

std::unique_ptr<Device> openDevice(const std::string &target, const DeviceChoice &choice) {
  return backendOf(target).open(choice);
}

Json listGpus(const std::string &target) { return backendOf(target).listGpus(); }

} // namespace lh
