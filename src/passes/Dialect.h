#pragma once

// The dialect `lh`. It has no op and no type, so that any mlir-opt reads the IR: it only declares
// the attributes whose names start with "lh.", and verifies where each stands and what it holds.

#include "passes/Ir.h"

#include <functional>

namespace lh {

/// What an attribute stands on: an op, or an argument of a function.
struct AttributeOwner {
  Operation *op;
  /// Null if it is on the op itself.
  Type argumentType;
};

struct AttributePlace {
  /// Completes "belongs on".
  std::string description;
  std::function<bool(const AttributeOwner &)> accepts;
};

struct AttributeForm {
  /// Completes "must be".
  std::string description;
  std::function<bool(Attribute, const AttributeOwner &)> accepts;
};

template <typename... Ops>
AttributePlace onOps(const std::string &description) {
  return {description,
          [](const AttributeOwner &owner) { return !owner.argumentType && isa<Ops...>(owner.op); }};
}

AttributePlace onArguments();

template <typename... Kinds>
AttributeForm ofKind(const std::string &description) {
  return {description,
          [](Attribute value, const AttributeOwner &) { return isa<Kinds...>(value); }};
}

AttributeForm flagForm();
AttributeForm textForm();
AttributeForm oneOfForm(const std::vector<std::string> &words);
AttributeForm positiveForm();
AttributeForm positivePairForm();

/// Adds a row to the table. A target does so where it registers its passes.
void declareAttribute(StringLiteral name, AttributePlace place, AttributeForm form);

void registerLhDialect(DialectRegistry &registry);

} // namespace lh
