#include "expr/ExpressionText.h"

#include <charconv>
#include <cmath>

namespace lh {

std::optional<Json> parseNumber(std::string_view text) {
  std::string digits = lowercase(trim(text));
  if (digits.starts_with('+'))
    digits.erase(0, 1);
  if (digits.starts_with('_'))
    return std::nullopt;
  std::erase(digits, '_');
  const char *end = digits.data() + digits.size();
  auto whole = [&](std::from_chars_result read) {
    return read.ec == std::errc() && read.ptr == end;
  };

  bool hex = digits.starts_with("0x");
  if (int64_t value;
      whole(std::from_chars(digits.data() + (hex ? 2 : 0), end, value, hex ? 16 : 10)))
    return Json(value);
  double value;
  if (!whole(std::from_chars(digits.data(), end, value)) || !std::isfinite(value))
    return std::nullopt;
  if (value == std::floor(value) && std::abs(value) < 0x1p53)
    return Json(static_cast<int64_t>(value));
  return Json(value);
}

} // namespace lh
