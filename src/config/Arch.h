#pragma once

#include "config/Node.h"

#include <functional>

namespace lh {

/// The hardware's figures, with its `name`: from a shipped name, a path, or a map that `extends`
/// one. What the keys mean is up to the target and its schedules.
/// `builtIn` gives one that has a name but no file, or null.
Json loadArch(const Node &reference, const std::function<Json(const std::string &)> &builtIn = {});

/// A figure that must be there, and above 0.
double archNumber(const Json &arch, const std::string &key);

bool hasPciId(const Json &arch, int64_t pciId);
/// The shipped architecture of a card, or null.
Json archOfCard(int64_t pciId);
/// The same for an open device, with the cores that its driver counts: one id may stand for chips
/// with more cores or fewer.
Json archOfDevice(const Json &device);

} // namespace lh
