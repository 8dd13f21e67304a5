// Branches, and what threads do together.

#include "cudacard/Machine.h"

namespace cudacard {

Step controlStep(const Instruction &in) {
  const std::string &name = in.words[0];
  const auto &operands = in.operands;
  if (name == "bra")
    return always([&](Thread &t) { t.next = t[operands[0][0]]; });
  if (name == "brx")
    return always([&](Thread &t) { t.next = t[operands[1].at(t[operands[0][0]])]; });
  if (name == "ret")
    return always([](Thread &t) {
      require(t.products.idle() && t.stores.idle(), "shared memory is still being read");
      t.exited = true;
      --t.block.running;
    });
  if (name == "griddepcontrol" && in.has("wait"))
    return always([](Thread &t) { t.mayTouchGlobal = true; });
  if (name == "griddepcontrol" || name == "fence" || name == "prefetch" || name == "setmaxnreg")
    return always([](Thread &) {});

  if (name == "bar" && in.has("warp"))
    return [](Thread &t) { return t.passes(t.warp().gate, warpThreads); };
  if (name == "bar" && operands.size() == 1)
    return [](Thread &t) { return t.passes(t.block.gate, t.cluster.blockThreads); };
  if (name == "barrier" && in.has("cluster") && in.has("arrive"))
    return always([](Thread &t) {
      t.clusterTicket = t.cluster.gate.arrive(t.cluster.blocks.size() * t.cluster.blockThreads);
    });
  if (name == "barrier" && in.has("cluster") && in.has("wait"))
    return [](Thread &t) { return t.cluster.gate.openings != t.clusterTicket; };

  if (name == "elect")
    return [&](Thread &t) {
      t.registers[operands[0].back().reg] = t.lane() == 0;
      return t.passes(t.warp().gate, warpThreads);
    };
  if (name == "shfl" && in.has("idx"))
    return [&](Thread &t) {
      Warp &warp = t.warp();
      auto &offers = warp.offers[t.ticket.value_or(warp.gate.openings) % 2];
      offers[t.lane()] = t[operands[1][0]];
      if (!t.passes(warp.gate, warpThreads))
        return false;
      t.registers[operands[0][0].reg] = offers[t[operands[2][0]] % warpThreads];
      return true;
    };
  return {};
}

} // namespace cudacard
