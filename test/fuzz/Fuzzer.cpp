// One program for every parser; LH_FUZZ_PARSER names which. An `Error` is the right answer to bad
// input. Any other exception is a finding.

#include "config/Arch.h"
#include "config/Ukernels.h"
#include "config/WorkloadSlots.h"
#include "measure/Npy.h"
#include "report/Export.h"
#include "support/Sha256.h"
#include "sweep/Journal.h"
#include "sweep/Plan.h"

#include <fstream>

using namespace lh;

namespace {

const fs::path &folder() {
  static const TemporaryFolder own;
  return own.path;
}

fs::path fileOf(const std::string &name, std::string_view contents) {
  std::ofstream(folder() / name, std::ios::binary) << contents;
  return folder() / name;
}

void expression(const std::string &text) {
  Scope scope = scheduleScope();
  scope.addSlot("wg_tile", {});
  Env env(scope.slotCount());
  static const Patch values = [] {
    Patch patch = patchOf(
        {.m = 77, .n = 4096, .k = 512, .postOps = {{PostOp::Kind::Bias}}, .dynamic = {"m"}});
    overlay(patch, {{slot::Arch, {{"sms", 132}}}, {slot::FirstParam, {128, 256}}});
    return patch;
  }();
  env.borrow(values);
  if (text.find("${") != std::string::npos) {
    Template(scalarNode(text, {"f", 1, 1}), scope).render(env);
    return;
  }
  Expression parsed(scalarNode(text, {"f", 1, 1}), scope);
  parsed.evaluate(env);
  parsed.residue(env, {{slot::M, "m"}, {slot::K, "k"}});
}

/// As far as the first point, where the grid is small enough to count in a moment.
void plan(const Config &config) {
  double points = 0;
  for (const Case &each : config.cases)
    for (const Grid &grid : each.grids) {
      double product = 1;
      for (const Axis &axis : grid.axes)
        product *= static_cast<double>(axis.size());
      points += product;
    }
  if (points > 8)
    return;
  Json arch = loadArch(config.arch.value_or(scalarNode("b580", {})));
  Model model{arch, [](const Schedule &) { return Estimator(); },
              [](const Workload &) { return Json(); }};
  Plan(config, model).find("");
}

void set(const std::string &text) {
  static const fs::path schedule =
      fileOf("small.yaml", "{target: xe, params: {k_tile: 16}, stages: [{name: s}]}");
  static const fs::path config = fileOf("base.yaml", "schedule: " + schedule.string());
  plan(Config(config, {Override(text)}));
}

/// What follows a zero byte is a schedule.
void config(const std::string &text) {
  size_t zero = std::min(text.find('\0'), text.size());
  fileOf("schedule.yaml", text.substr(std::min(zero + 1, text.size())));
  fileOf("workload.yaml", "sizes: 8x8x8");
  plan(Config(fileOf("config.yaml", text.substr(0, zero)), {}));
}

void npy(const std::string &bytes) {
  for (DType type : {DType::F16, DType::I8})
    formatNpy(parseNpy(bytes, {"a", type, {2, 3}}, {"a.npy"}));
}

void manifest(const std::string &text) {
  static const fs::path kernel = fileOf("p0.spv", "code"), other = fileOf("p0-1.spv", "more");
  for (const bundle::Point &point : bundle::read(fileOf("manifest.json", text)).points)
    bundle::programFromMessage(toMessage(point.program.at(point.description.workload.sizes())));
}

/// As the whole file, and as a line whose checksum is right.
void journal(const std::string &text) {
  std::string name = cat("v1-", hashJson(nullptr).substr(0, 32), ".journal"), body = "key " + text;
  fileOf(name, cat(text, '\n', sha256(body).substr(0, 16), ' ', body, '\n'));
  if (std::optional<Record> record = Journal(folder(), nullptr).find("key")) {
    pointLine(*record);
    compactJson(toJson(*record));
  }
}

void results(const std::string &text) {
  Results read = readResults(fileOf("results.json", text));
  exportCsv(read);
  exportBest(read, folder());
  compactJson(toJson(read));
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const auto parse =
      std::map<std::string, void (*)(const std::string &)>{
          {"expression", expression}, {"set", set},         {"config", config},  {"npy", npy},
          {"manifest", manifest},     {"journal", journal}, {"results", results}}
          .at(environment("LH_FUZZ_PARSER"));
  // MLIR's parser is not ours, so only a product has its kernel here.
  cutWorkload = [](const Workload &workload) {
    if (!workload.source.is_null())
      badInput({"payload"}, "this needs MLIR");
    Kernel kernel{.kind = "contraction", .traits = Json::object(), .matmul = workload.matmul};
    for (const std::string &size : workload.matmul->dynamic)
      kernel.sizes[size] = size;
    return std::make_shared<const Cut>(Cut{.signature = workload.signature(),
                                           .kernels = {kernel},
                                           .whole = std::make_shared<const Kernel>(kernel)});
  };
  readUkernelKeys = [](const std::string &, const std::string &) {
    return std::vector<std::string>{"cpu f32 6x16"};
  };
  try {
    parse(std::string(reinterpret_cast<const char *>(data), size));
  } catch (const Error &) {
    return 0;
  }
  return 0;
}
