#pragma once

#include <cstdint>
#include <string>

namespace lh {

/// A config with a case for each type, pair of transposes, and choice of dynamic m, n and k; each
/// runs at several shapes. A `count` above 0 keeps that many cases, drawn by `seed`.
std::string testConfig(const std::string &schedule, uint64_t count, uint64_t seed);

} // namespace lh
