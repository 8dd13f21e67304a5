#include "passes/Ukernel.h"

#include "support/Text.h"

#include <mlir/Parser/Parser.h>

namespace lh {

Ukernel::Ukernel(Operation *user, StringRef file, StringRef target, Type element,
                 ArrayRef<int64_t> tile)
    : module(parseSourceFile<ModuleOp>(file, user->getContext())) {
  if (!module)
    return;
  std::string key;
  llvm::raw_string_ostream(key) << target << ' ' << element << ' ' << lh::join(tile, "x");
  for (auto each : module->getOps<func::FuncOp>())
    if (auto mark = each->getAttrOfType<StringAttr>(ukernelAttribute); mark && mark == key)
      function = each;
  if (!function || function.isExternal()) {
    function = nullptr;
    user->emitError() << file << " has no function with a body and lh.ukernel = \"" << key << '"';
  }
}

LogicalResult Ukernel::require(FunctionType type) {
  if (function && function.getFunctionType() != type)
    return function.emitError() << "this micro-kernel must have the type " << type;
  return success(function != nullptr);
}

} // namespace lh
