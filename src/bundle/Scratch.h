#pragma once

#include "bundle/Bundle.h"

namespace lh::bundle {

/// Lets a later kernel use scratch that the earlier ones are done with.
void shareScratch(Program &program);

} // namespace lh::bundle
