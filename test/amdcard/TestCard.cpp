// The AMD simulator posing as a card, with a made-up clock. LH_TEST_AMD_CHIP names its chip.

#include "sim/amd/hip/Settings.h"
#include "support/Text.h"

namespace lh::sim::amd {

const Settings &settings() {
  static const auto *posed = new Settings{.name = "AMD test card",
                                          .chip = environment("LH_TEST_AMD_CHIP", "gfx942"),
                                          .clockMhz = 2100,
                                          .nanosecondsOfLaunch = 2'000'000};
  return *posed;
}

} // namespace lh::sim::amd
