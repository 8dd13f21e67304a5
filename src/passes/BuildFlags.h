#pragma once

#include "passes/Passes.h"
#include "support/Text.h"

namespace lh {

/// For the driver's compiler, of a gpu.module or a gpu.binary: its own, and the `cmd-options` that
/// upstream's passes give its target.
inline std::string buildFlagsOf(Operation *kernels) {
  auto own = kernels->getAttrOfType<StringAttr>(buildFlagsAttribute);
  std::string flags = own ? own.str() : "";
  kernels->getAttrDictionary().walk([&](DictionaryAttr settings) {
    if (Attribute options = settings.get("cmd-options"))
      options.walk([&](StringAttr option) {
        if (!StringRef(flags).contains(option))
          flags += ' ' + option.str();
      });
  });
  return trim(flags);
}

} // namespace lh
