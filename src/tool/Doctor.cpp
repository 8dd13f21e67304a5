#include "compiler/Compiler.h"
#include "exec/BaselineProcess.h"
#include "runtime/Backend.h"
#include "tool/Commands.h"

#include <iostream>

namespace lh {
namespace {

using State = Finding::State;

const char *noteOn(const Json &device) {
  if (device["simulated"] == true)
    return "checks, and gives no time";
  return member(device, "usable") == false ? "cannot run these kernels" : "";
}

/// Opens it as a run would.
Finding examineDevice(const Backend &backend, const std::string &selector) {
  std::string subject = selector == "sim" ? "simulator" : selector;
  try {
    DeviceProcess process(backend.target(), selector, {});
    const Json &info = process.info();
    return {State::Ok, subject,
            cat(plainText(info["name"]), ", driver ", plainText(info["driver"]))};
  } catch (const Error &error) {
    return {State::Missing, subject, error.what()};
  }
}

Finding examineBaseline(const Backend &backend, const std::string &selector,
                        const std::string &name) {
  try {
    DeviceProcess process(backend.target(), selector, {});
    if (process.isSimulated() && !std::ranges::count(backend.baselinesApart(), name))
      return {State::Missing, name, "it runs on a card, and is looked for once there is one"};
    if (process.isSimulated()) // it can only be loaded
      return {State::Ok, name,
              BaselineProcess(name, "", backend.target(), "").start(1) +
                  "; it needs a card to run"};
    process.useBaselines({name});
    return {State::Ok, name, process.info()["baselines"][name]};
  } catch (const Error &error) {
    return {State::Missing, name, error.what()};
  }
}

void printFindings(const std::string &title, const std::vector<Finding> &findings) {
  static const std::map<State, std::string> words = {{State::Ok, "ok"},
                                                     {State::Warning, "warning"},
                                                     {State::Missing, "missing"},
                                                     {State::Blocking, "missing"}};
  std::vector<std::vector<std::string>> rows;
  rows.reserve(findings.size());
  for (const Finding &finding : findings)
    rows.push_back({"  " + words.at(finding.state), finding.subject, finding.text});
  std::cout << '\n' << title << '\n' << formatTable(rows);
}

/// Returns whether its kernels can run here.
bool examineTarget(const Target &target) {
  const Backend &backend = backendOf(target.name());
  std::vector<Finding> findings = backend.examine([&] { return listGpusApart(target.name()); });
  std::vector<std::string> opened;
  for (const std::string &selector : backend.selectors()) {
    findings.push_back(examineDevice(backend, selector));
    if (findings.back().state == State::Ok)
      opened.push_back(selector);
  }
  std::ranges::move(target.examineTools(), std::back_inserter(findings));
  if (!opened.empty())
    for (const std::string &name : backend.usualBaselines())
      findings.push_back(examineBaseline(backend, opened.front(), name));
  printFindings(backend.title(), findings);
  return !opened.empty() && std::ranges::count(findings, State::Blocking, &Finding::state) == 0;
}

void addDevices(const Backend &backend, Json &devices) {
  try {
    for (const std::string &selector : backend.selectors()) {
      if (selector == "gpu")
        for (const Json &gpu : listGpusApart(backend.target()))
          devices.push_back(gpu);
      else
        devices.push_back(DeviceProcess(backend.target(), selector, {}).info());
    }
  } catch (const Error &error) {
    std::cerr << "note: " << error.what() << '\n';
  }
}

} // namespace

ExitCode doctorCommand() {
  std::cout << "lh " LH_VERSION ", MLIR " << mlirVersion() << '\n';
  bool anyRuns = false;
  for (const Target *target : allTargets())
    anyRuns |= examineTarget(*target);
  return anyRuns ? ExitCode::Ok : ExitCode::Missing;
}

ExitCode devicesCommand(bool json) {
  Json devices = Json::array();
  for (const Backend *backend : allBackends())
    addDevices(*backend, devices);
  std::vector<std::vector<std::string>> rows = {
      {"device", "target", "name", "driver", "memory", "note"}};
  for (const Json &device : devices)
    rows.push_back({device["selector"], device["target"], device["name"], device["driver"],
                    significant(device["memory_bytes"].get<double>() / (1 << 30), 3) + " GiB",
                    noteOn(device)});
  std::cout << (json ? devices.dump(2) + '\n' : formatTable(rows));
  for (const Backend *backend : allBackends())
    for (const InstalledCard &card : backend->installedCards())
      if (std::ranges::none_of(devices,
                               [&](const Json &each) { return each["pci_id"] == card.pciId; }))
        std::cerr << "note: no driver shows " << card.label << "; 'lh doctor' says why\n";
  return devices.empty() ? ExitCode::Missing : ExitCode::Ok;
}

} // namespace lh
