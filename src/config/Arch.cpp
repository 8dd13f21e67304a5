#include "config/Arch.h"

#include "config/Shipped.h"

#include <algorithm>

namespace lh {

Json loadArch(const Node &reference, const std::function<Json(const std::string &)> &builtIn) {
  const Node &file = reference.isMap() ? reference.require("extends") : reference;
  if (Json arch = builtIn ? builtIn(lowercase(file.asString())) : Json(); !arch.is_null()) {
    arch.update(reference.isMap() ? reference.toJson() : Json::object());
    arch.erase("extends");
    return arch;
  }
  Node merged;
  for (const Node &layer : loadChain("arch", file, "extends"))
    merged.overlay(layer);
  merged.entry("name", file.place) = scalarNode(locate("arch", file).stem(), file.place);
  if (reference.isMap())
    merged.overlay(reference);
  merged.erase("extends");
  return merged.toJson();
}

double archNumber(const Json &arch, const std::string &key) {
  const Json &value = member(arch, key);
  if (!value.is_number() || value <= 0)
    badInput({cat("arch ", plainText(member(arch, "name")))}, "'", key,
             "' must be a number above 0, and is ", value,
             "; set it, or extend a shipped architecture");
  return value;
}

bool hasPciId(const Json &arch, int64_t pciId) {
  const Json &ids = member(arch, "pci_ids");
  return std::find(ids.begin(), ids.end(), Json(pciId)) != ids.end();
}

Json archOfCard(int64_t pciId) {
  for (const std::string &name : shippedNames("arch"))
    if (Json arch = loadArch(scalarNode(name, {"arch"})); hasPciId(arch, pciId))
      return arch;
  return {};
}

Json archOfDevice(const Json &device) {
  Json arch = archOfCard(device.at("pci_id"));
  auto engines = optionalMember<int64_t>(device, "engines").value_or(0);
  if (auto perCore = optionalMember<int64_t>(arch, "engines_per_core");
      perCore && engines >= *perCore)
    arch["xe_cores"] = engines / *perCore;
  return arch;
}

} // namespace lh
