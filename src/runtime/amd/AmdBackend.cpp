#include "runtime/amd/AmdBackend.h"

#include "runtime/amd/HipDevice.h"
#include "runtime/amd/HipDiscovery.h"

namespace lh::amd {
namespace {

class AmdBackend final : public Backend {
public:
  std::string target() const override { return "amd"; }
  std::string title() const override { return "AMD Instinct"; }
  std::vector<std::string> selectors() const override { return {"gpu", "sim"}; }
  std::vector<std::string> usualBaselines() const override { return {"hipblaslt"}; }

  std::unique_ptr<Device> open(const DeviceChoice &choice) const override {
    if (choice.kind == DeviceChoice::Kind::Cpu)
      throw Error(ExitCode::BadInput,
                  "device 'cpu' cannot run AMD kernels; '--device sim' runs them on the simulator");
    if (choice.kind != DeviceChoice::Kind::Simulator)
      return createDevice(chooseGpu(choice.index));
    Adapter simulator = findAdapters(simulatedRuntime()).at(0);
    simulator.info.selector = "sim";
    return createDevice(simulator);
  }

  std::unique_ptr<Launcher> openLauncher(const CallersDevice &device) const override {
    int current = 0;
    systemRuntime().hipGetDevice(&current);
    return createLauncher(chooseGpu(device.index.value_or(current)));
  }

  Json listGpus() const override {
    Json gpus = Json::array();
    if (findCards().empty() && !hasSystemRuntime())
      return gpus;
    for (const Adapter &adapter : findAdapters(systemRuntime())) {
      gpus.push_back(toJson(adapter.info));
      gpus.back()["usable"] = adapter.capable();
    }
    return gpus;
  }

  std::vector<InstalledCard> installedCards() const override {
    std::vector<InstalledCard> cards;
    for (const Card &card : findCards())
      cards.push_back({card.pci.deviceId, card.label});
    return cards;
  }

  std::vector<Finding> examine(const std::function<Json()> &listApart) const override {
    using State = Finding::State;
    std::vector<Finding> findings;
    try {
      for (const Json &gpu : listApart())
        findings.push_back({gpu["usable"] == true ? State::Ok : State::Warning, "runtime",
                            cat(plainText(gpu["driver"]), " shows ", plainText(gpu["selector"]),
                                ", ", plainText(gpu["name"]), ", a ", plainText(gpu["chip"]))});
    } catch (const Error &error) {
      findings.push_back({State::Missing, "runtime", error.what()});
    }
    for (const Card &card : findCards())
      findings.push_back(card.obstacle.empty() ? Finding{State::Ok, "card", card.label}
                                               : Finding{State::Missing, "card",
                                                         cat(card.label, ": ", card.obstacle)});
    return findings;
  }

  fs::path simulator() const override { return simulatorFile(); }

  Variables substituteSimulator(const Json &arch, const fs::path &folder) const override {
    for (const std::string &name : runtimeNames())
      fs::create_symlink(simulatorFile(), folder / name);
    // In the archive, the simulator looks for its libraries beside the name that it is found by.
    fs::create_directory_symlink(privateFolder(), folder / "lh");
    std::string others = environment("LD_LIBRARY_PATH");
    return {{"LD_LIBRARY_PATH", folder.string() + (others.empty() ? "" : ":" + others)},
            {"LH_HIP_RUNTIME", simulatorFile()},
            {hip::simulatedArchVariable, compactJson(arch)}};
  }

private:
  static bool hasSystemRuntime() {
    try {
      systemRuntime();
      return true;
    } catch (const Error &) {
      return false;
    }
  }
};

} // namespace

const Backend &backend() {
  static const AmdBackend instance;
  return instance;
}

} // namespace lh::amd
