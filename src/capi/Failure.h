#pragma once

#include "lh/lh.h"
#include "support/Text.h"

#include <stdexcept>

namespace lh::capi {

struct Failure : std::runtime_error {
  Failure(lh_status status, const std::string &message)
      : std::runtime_error(message), status(status) {}
  lh_status status;
};

template <typename... Parts>
[[noreturn, gnu::cold]] void badArgument(const Parts &...parts) {
  throw Failure(LH_BAD_ARGUMENT, cat(parts...));
}

} // namespace lh::capi
