#pragma once

#include "sweep/Space.h"

namespace lh {

/// Makes the point's description that of a run from an edited dump of its focus. It gets an id of
/// its own, names the file, and keeps only the parameters that still have a say.
void describeEdit(Point &point, const std::string &stage, const fs::path &file);

} // namespace lh
