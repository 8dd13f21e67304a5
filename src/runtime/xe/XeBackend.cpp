#include "runtime/xe/XeBackend.h"

#include "runtime/xe/Discovery.h"
#include "runtime/xe/XeDevice.h"
#include "runtime/xe/XeHardware.h"

namespace lh::xe {
namespace {

class XeBackend final : public Backend {
public:
  std::string target() const override { return "xe"; }
  std::string title() const override { return "Intel Xe"; }
  std::vector<std::string> usualBaselines() const override { return {"onednn"}; }
  std::vector<std::string> selectors() const override { return {"gpu", "sim"}; }
  std::unique_ptr<Device> open(const DeviceChoice &choice) const override {
    return xe::open(choice);
  }
  std::unique_ptr<Launcher> openLauncher(const CallersDevice &device) const override {
    return xe::openLauncher(device);
  }
  Json listGpus() const override { return xe::listGpus(); }
  std::vector<std::string> baselinesApart() const override { return {"onednn"}; }

  fs::path simulator() const override { return simulatorPath(); }
  Variables substituteSimulator(const Json &arch, const fs::path &) const override {
    return {{"ZE_ENABLE_ALT_DRIVERS", simulatorPath()}, {"LH_SIM_DEVICE", compactJson(arch)}};
  }

  std::vector<InstalledCard> installedCards() const override {
    std::vector<InstalledCard> cards;
    for (const Card &card : findCards())
      if (!card.family.empty())
        cards.push_back({card.pci.deviceId, card.label()});
    return cards;
  }

  std::vector<Finding> examine(const std::function<Json()> &listApart) const override {
    std::vector<Finding> findings;
    try {
      examineDrivers(listApart(), findings);
    } catch (const Error &error) {
      findings.push_back({State::Missing, "loader", error.what()});
    }
    for (const Card &card : findCards())
      examineCard(card, findings);
    return findings;
  }

private:
  using State = Finding::State;

  static void examineDrivers(const Json &gpus, std::vector<Finding> &findings) {
    findings.push_back({State::Ok, "loader", "Level Zero loads"});
    if (gpus.empty())
      findings.push_back({State::Missing, "driver",
                          "no Level Zero driver shows a GPU; a card needs Intel's compute "
                          "runtime (libze-intel-gpu1), release 24.22 or later"});
    for (const Json &gpu : gpus)
      findings.push_back({State::Ok, "driver",
                          cat(plainText(gpu["driver"]), " shows ", plainText(gpu["selector"]), ", ",
                              plainText(gpu["name"]))});
  }

  static void examineCard(const Card &card, std::vector<Finding> &findings) {
    std::string text =
        cat(card.label(), ", kernel module ", card.pci.module.empty() ? "none" : card.pci.module);
    if (card.family.empty())
      findings.push_back({State::Warning, "card", text + ": it lacks DPAS or 2D block access"});
    else if (!card.obstacle.empty())
      findings.push_back({State::Missing, "card", cat(text, ": ", card.obstacle)});
    else
      findings.push_back({State::Ok, "card", cat(text, ", ", card.pci.renderNode.string())});
    if (!card.warning.empty())
      findings.push_back({State::Warning, "card", cat(card.label(), ": ", card.warning)});
  }
};

} // namespace

const Backend &backend() {
  static const XeBackend instance;
  return instance;
}

} // namespace lh::xe
