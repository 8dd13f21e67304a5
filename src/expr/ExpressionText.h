#pragma once

#include "support/Json.h"

namespace lh {

/// An expression as it was written: one text, or a list of expressions.
struct ExpressionText {
  std::string text;
  Place place;
  bool isList = false;
  std::vector<ExpressionText> items;
};

/// 4_096, 0040, 0x40, 1e3 and 64.0 are all whole numbers; none is octal.
std::optional<Json> parseNumber(std::string_view text);

} // namespace lh
