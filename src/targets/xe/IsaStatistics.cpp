#include "targets/xe/IsaStatistics.h"

#include <algorithm>

namespace lh::xe {
namespace {

struct Mix {
  int64_t instructions = 0, dpas = 0, loads = 0, prefetches = 0;
};

struct Loop {
  size_t first, last;
};

struct Listing {
  explicit Listing(const std::string &text) {
    for (const std::string &line : split(text, '\n'))
      add(line);
  }

  void add(const std::string &line) {
    size_t slashes = std::min(line.find("//"), line.size());
    std::string code = trim(line.substr(0, slashes));
    if (code.ends_with(':')) {
      labels[code.substr(0, code.size() - 1)] = before.size() - 1;
      return;
    }
    if (code.starts_with('(')) // a predicate
      code = code.substr(code.find(')') + 1);
    std::istringstream words(code);
    std::string opcode, size, destination;
    if (!(words >> opcode) || !std::islower(static_cast<unsigned char>(opcode[0])))
      return;

    Mix mix = before.back();
    ++mix.instructions;
    mix.dpas += opcode.starts_with("dpas");
    // The disassembler describes each message in a comment. A prefetch loads to nowhere.
    if (opcode.starts_with("send") && line.find(" load", slashes) != std::string::npos) {
      words >> size >> destination;
      ++(destination == "null" ? mix.prefetches : mix.loads);
    }
    for (std::string word; words >> word;)
      if (auto label = labels.find(word); label != labels.end())
        lastJumpTo[label->second] = before.size() - 1;
    before.push_back(mix);
  }

  Mix mixOf(Loop loop) const {
    const Mix &start = before[loop.first], &end = before[loop.last + 1];
    return {end.instructions - start.instructions, end.dpas - start.dpas, end.loads - start.loads,
            end.prefetches - start.prefetches};
  }

  /// The counts up to each instruction.
  std::vector<Mix> before = {Mix()};
  /// Only those seen so far, so that a jump to one is a jump back.
  std::map<std::string, size_t> labels;
  std::map<size_t, size_t> lastJumpTo;
};

} // namespace

Json mainLoopOf(const std::string &text) {
  Listing listing(text);
  std::vector<Loop> loops;
  for (auto [first, last] : listing.lastJumpTo)
    if (listing.mixOf({first, last}).dpas > 0)
      loops.push_back({first, last});
  Mix main;
  for (Loop loop : loops) {
    auto isInside = [&](Loop other) { return other.first > loop.first && other.last <= loop.last; };
    if (std::ranges::none_of(loops, isInside) && listing.mixOf(loop).dpas > main.dpas)
      main = listing.mixOf(loop);
  }
  if (main.dpas == 0)
    return {};
  return {{"instructions", main.instructions},
          {"dpas", main.dpas},
          {"loads", main.loads},
          {"prefetches", main.prefetches},
          {"instructions_per_dpas", std::round(1000.0 * main.instructions / main.dpas) / 1000}};
}

Json resourcesOf(const std::string &zeInfo) {
  auto largest = [&](const std::string &key) {
    int64_t most = 0;
    for (size_t at = 0; (at = zeInfo.find(key, at)) != std::string::npos; at += key.size())
      most = std::max<int64_t>(most, std::strtoll(&zeInfo[at + key.size()], nullptr, 10));
    return most;
  };
  return {{"registers", largest(" grf_count:")}, {"spill_bytes", largest(" spill_size:")}};
}

} // namespace lh::xe
