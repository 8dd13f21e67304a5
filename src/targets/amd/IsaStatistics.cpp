#include "targets/amd/IsaStatistics.h"

#include "support/Numbers.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/Support/Regex.h>

namespace lh::amd {
namespace {

using llvm::StringRef;

/// What one wave does in a piece of code, with all lanes active.
struct Mix {
  int64_t instructions = 0, mfma = 0, flops = 0, ldsBytes = 0, globalBytes = 0, spills = 0;

  void add(const Mix &other) {
    for (auto field : {&Mix::instructions, &Mix::mfma, &Mix::flops, &Mix::ldsBytes,
                       &Mix::globalBytes, &Mix::spills})
      this->*field += other.*field;
  }
};

int64_t numberIn(StringRef text) { return std::strtoll(text.str().c_str(), nullptr, 10); }

int64_t laneBytesOf(StringRef opcode) {
  static const llvm::Regex words("dwordx([0-9])"), bits("^ds_[a-z]+(2?).*_[biu]([0-9]+)");
  llvm::SmallVector<StringRef, 3> found;
  if (words.match(opcode, &found))
    return 4 * numberIn(found[1]);
  if (bits.match(opcode, &found))
    return numberIn(found[2]) / 8 * (found[1].empty() ? 1 : 2);
  if (opcode.contains("byte"))
    return 1;
  return opcode.contains("short") ? 2 : 4;
}

Mix mixOf(StringRef opcode, StringRef operands) {
  static const llvm::Regex shape("^v_mfma.*_([0-9]+)x([0-9]+)x([0-9]+)");
  constexpr int64_t lanes = 64;
  Mix mix = {.instructions = 1, .spills = opcode.starts_with("scratch_")};
  if (llvm::SmallVector<StringRef, 4> sides; shape.match(opcode, &sides)) {
    mix.mfma = 1;
    mix.flops = 2 * numberIn(sides[1]) * numberIn(sides[2]) * numberIn(sides[3]);
  } else if (opcode.starts_with("ds_read") || opcode.starts_with("ds_write")) {
    mix.ldsBytes = lanes * laneBytesOf(opcode);
  } else if (opcode.contains("_load_") && !opcode.starts_with("s")) {
    mix.globalBytes = lanes * laneBytesOf(opcode);
    mix.ldsBytes = opcode.contains("_lds_") || operands.contains("lds") ? mix.globalBytes : 0;
  }
  return mix;
}

struct BasicBlock {
  Mix mix;
  std::string jumpsTo;
  bool fallsThrough = true;
};

class ControlFlow {
public:
  explicit ControlFlow(StringRef code) {
    for (StringRef line : llvm::split(code, '\n'))
      add(line.split(';').first.trim());
    after.resize(blocks.size());
    before.resize(blocks.size());
    for (size_t i = 0; i < blocks.size(); ++i) {
      if (blocks[i].fallsThrough && i + 1 < blocks.size())
        after[i].push_back(i + 1);
      if (labels.contains(blocks[i].jumpsTo))
        after[i].push_back(labels.at(blocks[i].jumpsTo));
      for (size_t next : after[i])
        before[next].push_back(i);
    }
  }

  Mix whole() const { return mixOfBlocks(llvm::BitVector(blocks.size(), true)); }

  /// Of the innermost loop with the most MFMAs.
  Mix mainLoop() const {
    std::vector<llvm::BitVector> loops;
    for (const auto &[label, head] : labels)
      if (llvm::BitVector body = loopAt(head); mixOfBlocks(body).mfma > 0)
        loops.push_back(body);
    Mix main;
    for (const llvm::BitVector &loop : loops) {
      auto isInside = [&](const llvm::BitVector &other) {
        return other != loop && !other.test(loop);
      };
      if (llvm::none_of(loops, isInside) && mixOfBlocks(loop).mfma > main.mfma)
        main = mixOfBlocks(loop);
    }
    return main;
  }

private:
  using Edges = std::vector<std::vector<size_t>>;

  void add(StringRef line) {
    if (line.consume_back(":")) {
      labels[line.str()] = blocks.size();
      blocks.emplace_back();
      return;
    }
    if (line.empty() || line.starts_with('.'))
      return;
    StringRef opcode = line.take_until(llvm::isSpace), operands = line.drop_front(opcode.size());
    blocks.back().mix.add(mixOf(opcode, operands));
    if (opcode == "s_endpgm" || opcode.contains("branch")) {
      blocks.back().jumpsTo = operands.trim().str();
      blocks.back().fallsThrough = opcode.starts_with("s_cbranch");
      blocks.emplace_back();
    }
  }

  llvm::BitVector reach(std::vector<size_t> open, const Edges &edges, size_t avoided) const {
    llvm::BitVector seen(blocks.size());
    while (!open.empty()) {
      size_t block = open.back();
      open.pop_back();
      if (block != avoided && !seen[block])
        llvm::append_range(open, edges[block]);
      seen[block] = block != avoided;
    }
    return seen;
  }

  /// Empty if `head` heads no loop. LLVM moves blocks, so a jump backwards is not always one.
  llvm::BitVector loopAt(size_t head) const {
    llvm::BitVector dominated = reach({0}, after, blocks.size());
    dominated.reset(reach({0}, after, head));
    std::vector<size_t> latches;
    llvm::copy_if(before[head], std::back_inserter(latches),
                  [&](size_t block) { return dominated.test(block); });
    llvm::BitVector body = reach(latches, before, head);
    body[head] = !latches.empty();
    return body;
  }

  Mix mixOfBlocks(const llvm::BitVector &chosen) const {
    Mix sum;
    for (size_t block : chosen.set_bits())
      sum.add(blocks[block].mix);
    return sum;
  }

  std::vector<BasicBlock> blocks = {{}};
  std::map<std::string, size_t> labels;
  Edges after, before;
};

Json toJson(const Mix &loop) {
  if (loop.mfma == 0)
    return {};
  double mflop = static_cast<double>(loop.flops) * 1e-6;
  return {{"instructions", loop.instructions},
          {"mfma", loop.mfma},
          {"spills", loop.spills},
          {"instructions_per_mflop", std::round(10.0 * loop.instructions / mflop) / 10},
          {"lds_bytes_per_mflop", std::llround(loop.ldsBytes / mflop)},
          {"global_bytes_per_mflop", std::llround(loop.globalBytes / mflop)}};
}

/// One kernel's part of the metadata.
struct Metadata {
  StringRef text;

  StringRef operator[](StringRef key) const {
    return text.split(("\n    ." + key + ":").str()).second.split('\n').first.trim();
  }
  int64_t number(StringRef key) const { return numberIn((*this)[key]); }
};

/// In waves on each of a compute unit's four SIMDs.
double occupancyOf(const Metadata &kernel, int64_t ldsBytes) {
  constexpr int64_t simds = 4, mostWaves = 8, registers = 512;
  int64_t waves = ceilDiv(std::max<int64_t>(kernel.number("max_flat_workgroup_size"), 1), 64);
  int64_t taken = roundUp(std::max<int64_t>(kernel.number("vgpr_count"), 1), 8);
  int64_t groups = std::min(mostWaves, registers / taken) * simds / waves;
  if (int64_t used = kernel.number("group_segment_fixed_size"); used > 0)
    groups = std::min(groups, ldsBytes / used);
  return static_cast<double>(groups * waves) / simds;
}

} // namespace

Json statisticsOf(const std::string &assembly, int64_t ldsBytes) {
  auto [code, metadata] = StringRef(assembly).split("amdhsa.kernels:");
  Json main = Json::object();
  int64_t mostMfma = -1, spillBytes = 0;
  for (StringRef entry : llvm::drop_begin(llvm::split(metadata, "\n  - "))) {
    Metadata kernel{entry};
    spillBytes = std::max(spillBytes, kernel.number("private_segment_fixed_size"));
    StringRef name = kernel["name"].trim("'");
    ControlFlow flow(code.split(("\n" + name + ":").str()).second.split(".amdhsa_kernel").first);
    if (flow.whole().mfma <= mostMfma)
      continue;
    mostMfma = flow.whole().mfma;
    main = {{"entry", name.str()},
            {"registers", kernel.number("vgpr_count")},
            {"scalar_registers", kernel.number("sgpr_count")},
            {"lds_bytes", kernel.number("group_segment_fixed_size")},
            {"occupancy", occupancyOf(kernel, ldsBytes)},
            {"main_loop", toJson(flow.mainLoop())}};
  }
  main["spill_bytes"] = spillBytes;
  return main;
}

} // namespace lh::amd
