#pragma once

#include "payload/Source.h"
#include "workload/Cut.h"

namespace lh::payload {

/// A payload as its user wrote it, in a context of its own. Calls are inlined, stand-ins for
/// dynamic sizes have become dynamic, and each op's location is where it stands in the user's file.
class Parsed {
public:
  /// With `lenient`, a payload that parses but cannot run is taken as far as it goes.
  explicit Parsed(const Payload &payload, bool lenient = false);

  /// Fails with what MLIR has reported.
  void require(LogicalResult result);

  MLIRContext context{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module;
  /// The entry, and the only function that is left.
  func::FuncOp function;
  /// With dynamic keys: the formula of each dimension of each argument, or "" for a static one.
  std::vector<std::vector<std::string>> formulas;

private:
  OwningOpRef<ModuleOp> parse(const PayloadText &source, const std::string &entry);

  bool lenient;
  const PayloadText *reading = nullptr;
  std::string diagnostics;
};

} // namespace lh::payload
