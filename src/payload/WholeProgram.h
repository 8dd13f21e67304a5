// A payload for a schedule that accepts `program`, which cuts nothing.
#pragma once

#include "payload/Parse.h"

namespace lh::payload {

/// Takes a payload that has not been rewritten yet. The planner gives it its signature.
std::shared_ptr<const Kernel> wholeKernelOf(const Payload &payload, Parsed &parsed);

/// As `cut`. Where that refuses a payload whose types say all that the check needs, the result has
/// the `refusal` and no kernels.
Cut cutIfPossible(const Payload &payload);

/// With the signature and the check of `reference`. Only a payload that launches no kernel of its
/// own is cut.
Cut cutWithReference(const Payload &payload, Payload reference);

/// By its text, which may have holes and so cannot be parsed.
bool launchesKernels(const Payload &payload);

} // namespace lh::payload
