// What the files that implement Bundle.h share.
#pragma once

#include "bundle/Bundle.h"

namespace lh::bundle {

inline const std::vector<std::string> roleNames = {"input", "output", "scratch", "constant"};

template <typename... Parts>
[[noreturn]] void invalid(const Parts &...parts) {
  throw std::invalid_argument(cat(parts...));
}

Json toJson(const Program &program);
Program programFromJson(const Json &json);
/// A size is either a number or a formula.
void readSize(const Json &json, int64_t &number, std::string &formula);

/// With the reference.
std::vector<Launch *> allLaunches(Program &program);

} // namespace lh::bundle
