// Branches, and what threads do together.

#include "cudacard/Machine.h"

#include <algorithm>

namespace cudacard {
namespace {

enum class Shuffle { Up, Down, Butterfly, Index };

/// Nothing where it is out of range. `limits` has the last lane, and above it the segment's mask.
std::optional<int> sourceLane(Shuffle mode, int lane, int operand, int limits) {
  int segment = limits >> 8 & 31, first = lane & segment, last = first | (limits & 31 & ~segment);
  const int sources[] = {lane - operand, lane + operand, lane ^ operand,
                         first | (operand & ~segment)};
  int source = sources[int(mode)];
  bool inRange = mode == Shuffle::Up ? source >= last : source <= last;
  return inRange ? std::optional(source) : std::nullopt;
}

Step shuffleStep(const Instruction &in) {
  static const std::map<std::string, Shuffle> modes = {{"up", Shuffle::Up},
                                                       {"down", Shuffle::Down},
                                                       {"bfly", Shuffle::Butterfly},
                                                       {"idx", Shuffle::Index}};
  return [&operands = in.operands, mode = modes.at(in.words[2])](Thread &t) {
    uint32_t members = t[operands[4][0]];
    Meeting &meeting = t.warp().meetings[members];
    int turn = t.ticket.value_or(meeting.gate.openings) % 2;
    if (!t.ticket && meeting.gate.arrived == 0)
      meeting.offering[turn] = 0;
    meeting.offering[turn] |= 1u << t.lane();
    meeting.offers[turn][t.lane()] = t[operands[1][0]];
    if (!t.meetsWarp(members))
      return false;
    std::optional<int> source =
        sourceLane(mode, t.lane(), t[operands[2][0]] & 31, t[operands[3][0]]);
    int from = source.value_or(t.lane());
    // What a lane that takes no part gives is undefined; here it is NaN.
    t.registers[operands[0][0].reg] =
        meeting.offering[turn] >> from & 1 ? meeting.offers[turn][from] : UINT32_MAX;
    if (operands[0].size() > 1)
      t.registers[operands[0][1].reg] = source.has_value();
    return true;
  };
}

Step anyStep(const Instruction &in) {
  return [&operands = in.operands](Thread &t) {
    uint32_t members = t[operands[2][0]];
    Meeting &meeting = t.warp().meetings[members];
    int turn = t.ticket.value_or(meeting.gate.openings) % 2;
    if (!t.ticket && meeting.gate.arrived == 0)
      meeting.offers[turn] = {};
    meeting.offers[turn][t.lane()] = t[operands[1][0]];
    if (!t.meetsWarp(members))
      return false;
    t.registers[operands[0][0].reg] = std::ranges::count(meeting.offers[turn], 0) < warpThreads;
    return true;
  };
}

} // namespace

Step controlStep(const Instruction &in) {
  const std::string &name = in.words[0];
  const auto &operands = in.operands;
  if (name == "bra")
    return always([&](Thread &t) { t.next = t[operands[0][0]]; });
  if (name == "brx")
    return always([&](Thread &t) { t.next = t[operands[1].at(t[operands[0][0]])]; });
  if (name == "ret" || name == "exit")
    return always([](Thread &t) {
      require(t.products.idle() && t.stores.idle(), "shared memory is still being read");
      require(t.copies.idle(), "shared memory is still being written");
      t.exited = true;
      --t.block.running;
      t.warp().running &= ~(1u << t.lane());
    });
  if (name == "trap")
    return always([](Thread &) { require(false, "the kernel trapped"); });
  if (name == "griddepcontrol" && in.has("wait"))
    return always([](Thread &t) { t.mayTouchGlobal = true; });
  if (name == "griddepcontrol" || name == "fence" || name == "membar" || name == "prefetch" ||
      name == "setmaxnreg")
    return always([](Thread &) {});

  if (name == "bar" && in.has("warp"))
    return [&](Thread &t) { return t.meetsWarp(t[operands[0][0]]); };
  // Threads that have ended are not waited for.
  if ((name == "bar" || name == "barrier") && in.has("sync"))
    return [&](Thread &t) {
      return t.passes(t.block.gates.at(t[operands[0][0]]),
                      operands.size() > 1 ? t[operands[1][0]] : t.block.running);
    };
  if (name == "bar" && in.has("arrive"))
    return always(
        [&](Thread &t) { t.block.gates.at(t[operands[0][0]]).arrive(t[operands[1][0]]); });
  if (name == "barrier" && in.has("cluster") && in.has("arrive"))
    return always([](Thread &t) {
      t.clusterTicket = t.cluster.gate.arrive(t.cluster.blocks.size() * t.cluster.blockThreads);
    });
  if (name == "barrier" && in.has("cluster") && in.has("wait"))
    return [](Thread &t) { return t.cluster.gate.openings != t.clusterTicket; };

  if (name == "elect")
    return [&](Thread &t) {
      t.registers[operands[0].back().reg] = t.lane() == 0;
      return t.meetsWarp();
    };
  if (name == "vote" && in.has("any"))
    return anyStep(in);
  if (name == "shfl" && in.has("sync"))
    return shuffleStep(in);
  return {};
}

} // namespace cudacard
