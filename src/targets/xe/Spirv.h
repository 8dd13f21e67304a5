#pragma once

#include "targets/Target.h"

namespace lh::xe {

Translator spirvTranslator();

} // namespace lh::xe
