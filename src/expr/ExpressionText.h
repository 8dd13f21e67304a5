#pragma once

#include "support/Json.h"

namespace lh {

/// An expression as it was written: one text, a list of expressions, or a table.
struct ExpressionText {
  std::string text;
  Place place;
  bool isList = false;
  std::vector<ExpressionText> items;
  /// Of a list: its items are a condition and a value for each row, and last a value alone.
  bool isTable = false;
};

/// 4_096, 0040, 0x40, 1e3 and 64.0 are all whole numbers; none is octal.
std::optional<Json> parseNumber(std::string_view text);

} // namespace lh
