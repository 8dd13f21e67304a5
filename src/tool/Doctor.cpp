#include "compiler/Compiler.h"
#include "exec/Contestant.h"
#include "runtime/vendors/Vendor.h"
#include "runtime/xe/XeHardware.h"
#include "support/Host.h"
#include "targets/cpu/SharedObject.h"
#include "targets/xe/Ocloc.h"
#include "tool/Commands.h"

#include <iostream>

namespace lh {
namespace {

class Findings {
public:
  void found(const std::string &what, const std::string &text) {
    rows.push_back({"  ok", what, text});
  }
  void missing(const std::string &what, const std::string &text) {
    rows.push_back({"  missing", what, text});
  }
  void warn(const std::string &what, const std::string &text) {
    rows.push_back({"  warning", what, text});
  }

  /// Opens it as a run would.
  bool device(const std::string &what, const std::string &target, const std::string &choice) {
    try {
      DeviceProcess process(target, choice, {});
      found(what, cat(plainText(process.info()["name"]), ", driver ",
                      plainText(process.info()["driver"])));
      return true;
    } catch (const Error &error) {
      missing(what, error.what());
      return false;
    }
  }

  void baseline(const std::string &target, const std::string &name) {
    try {
      DeviceProcess process(target, "auto", {});
      process.useBaselines({name});
      found(name, process.info()["baselines"][name]);
    } catch (const Error &error) {
      missing(name, error.what());
    }
  }

  /// Without a card, it can only be loaded.
  void gpuBuildOfOneDnn() {
    try {
      found("onednn", Contestant("onednn", "", "xe", "").start(1) + "; it needs a card to run");
    } catch (const Error &error) {
      missing("onednn", error.what());
    }
  }

  void print(const std::string &title) const { std::cout << title << '\n' << formatTable(rows); }

private:
  std::vector<std::vector<std::string>> rows;
};

bool examineXe() {
  Findings findings;
  try {
    Json gpus = listGpusApart("xe");
    findings.found("loader", "Level Zero loads");
    if (gpus.empty())
      findings.missing("driver", "no Level Zero driver shows a GPU; a card needs Intel's compute "
                                 "runtime (libze-intel-gpu1), release 24.22 or later");
    for (const Json &gpu : gpus)
      findings.found("driver", cat(plainText(gpu["driver"]), " shows ", plainText(gpu["selector"]),
                                   ", ", plainText(gpu["name"])));
  } catch (const Error &error) {
    findings.missing("loader", error.what());
  }
  for (const xe::Card &card : xe::findCards()) {
    std::string text =
        cat(card.label(), ", kernel module ", card.pci.module.empty() ? "none" : card.pci.module);
    if (card.family.empty())
      findings.warn("card", text + ": it lacks DPAS or 2D block access");
    else if (!card.obstacle.empty())
      findings.missing("card", cat(text, ": ", card.obstacle));
    else
      findings.found("card", cat(text, ", ", card.pci.renderNode.string()));
    if (!card.warning.empty())
      findings.warn("card", cat(card.label(), ": ", card.warning));
  }
  bool hasCard = findings.device("gpu", "xe", "gpu");
  bool simulates = findings.device("simulator", "xe", "sim");
  if (const xe::Ocloc &ocloc = xe::Ocloc::find(); ocloc.missing.empty())
    findings.found("ocloc", cat(ocloc.version, " at ", ocloc.path.string()));
  else
    findings.missing("ocloc", ocloc.missing + ". Only the 'isa' stage and its figures need it");
  if (hasCard)
    findings.baseline("xe", "onednn");
  else
    findings.gpuBuildOfOneDnn();
  findings.print("Intel Xe");
  return hasCard || simulates;
}

bool examineCuda() {
  Findings findings;
  bool runs = findings.device("gpu", "cuda", "gpu");
  if (runs)
    findings.baseline("cuda", "cublaslt");
  findings.print("\nNVIDIA Hopper");
  return runs;
}

bool examineCpu() {
  Findings findings;
  bool runs = findings.device("cpu", "cpu", "cpu");
  if (!hostHas("avx2") || !hostHas("fma"))
    runs = false, findings.missing("avx2", "the kernels need AVX2 with FMA");
  if (fs::path linker = cpu::findLinker(); linker.empty())
    runs = false, findings.missing("linker", "neither ld.lld nor ld was found; install lld");
  else
    findings.found("linker", linker);
  for (const std::string &name : baselineNames())
    if (vendors::runsApart(name, "cpu"))
      findings.baseline("cpu", name);
  findings.print("\nCPU");
  return runs;
}

} // namespace

ExitCode doctorCommand() {
  std::cout << "lh " LH_VERSION ", MLIR " << mlirVersion() << "\n\n";
  bool xeRuns = examineXe(), cudaRuns = examineCuda(), cpuRuns = examineCpu();
  return xeRuns || cudaRuns || cpuRuns ? ExitCode::Ok : ExitCode::Missing;
}

ExitCode devicesCommand(bool json) {
  Json devices = Json::array();
  auto attempt = [](const std::function<void()> &look) {
    try {
      look();
    } catch (const Error &error) {
      std::cerr << "note: " << error.what() << '\n';
    }
  };
  attempt([&] {
    devices = listGpusApart("xe");
    devices.push_back(DeviceProcess("xe", "sim", {}).info());
  });
  attempt([&] {
    for (const Json &gpu : listGpusApart("cuda"))
      devices.push_back(gpu);
  });
  attempt([&] { devices.push_back(DeviceProcess("cpu", "cpu", {}).info()); });
  std::vector<std::vector<std::string>> rows = {
      {"device", "target", "name", "driver", "memory", "note"}};
  for (const Json &device : devices)
    rows.push_back({device["selector"], device["target"], device["name"], device["driver"],
                    significant(device["memory_bytes"].get<double>() / (1 << 30), 3) + " GiB",
                    device["simulated"] == true         ? "checks, and gives no time"
                    : member(device, "usable") == false ? "cannot run these kernels"
                                                        : ""});
  std::cout << (json ? devices.dump(2) + '\n' : formatTable(rows));
  for (const xe::Card &card : xe::findCards())
    if (!card.family.empty() && !std::ranges::any_of(devices, [&](const Json &each) {
          return each["pci_id"] == card.pci.deviceId;
        }))
      std::cerr << "note: no driver shows " << card.label() << "; 'lh doctor' says why\n";
  return devices.empty() ? ExitCode::Missing : ExitCode::Ok;
}

} // namespace lh
