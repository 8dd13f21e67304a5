#pragma once

#include "sim/amd/Launch.h"

namespace lh::sim::amd {

/// One vector register, or an operand of up to 64 bits in each lane.
using Row = std::array<uint32_t, waveLanes>;
using Lanes = std::array<uint64_t, waveLanes>;

/// How an instruction takes an operand.
struct Format {
  uint8_t bytes;
  bool isFloat = false;
};

/// For what no single lane does.
constexpr int wholeWave = -1;

class Wave {
public:
  enum class State { Running, AtBarrier, Ended };

  Wave(Workgroup &workgroup, uint32_t index);
  void start();
  /// Until it ends, reaches a barrier or sleeps.
  void resume();
  void leaveBarrier();

  //===- Registers ----------------------------------------------------------------------------===//

  uint64_t pair(uint32_t index) const {
    return scalars[index] | uint64_t{scalars[index + 1]} << 32;
  }
  void setPair(uint32_t index, uint64_t value) {
    scalars[index] = value;
    scalars[index + 1] = value >> 32;
  }
  Mask active() const { return pair(Exec); }

  /// Of scalar registers or of a constant, without its modifiers.
  uint64_t scalar(const Operand &operand, Format format) const;
  void setScalar(const Operand &operand, uint64_t value);
  /// Of any operand, with its part taken and its sign changed.
  void read(const Operand &operand, Format format, Lanes &into) const;
  /// Only in the lanes of `mask`.
  void write(const Operand &operand, const Lanes &values, Mask mask);

  /// To an address within the code object.
  void jump(uint64_t address);

  //===- Waits --------------------------------------------------------------------------------===//
  // A load gives its result at once. Until an s_waitcnt covers it, any use of that is a fault.

  /// Lets at most that many of the queue's latest instructions be unfinished.
  void waitFor(Queue queue, uint32_t unfinished);

  //===- Memory -------------------------------------------------------------------------------===//
  // These throw `Fault` on an access that is out of bounds, or races.

  const std::byte *readGlobal(int lane, uint64_t address, uint32_t bytes);
  void writeGlobal(int lane, uint64_t address, uint32_t bytes, const std::byte *data);
  const std::byte *readLds(int lane, uint32_t address, uint32_t bytes);
  void writeLds(int lane, uint32_t address, uint32_t bytes, const std::byte *data);
  std::byte *scratchAt(int lane, uint32_t address, uint32_t bytes);
  /// For an atomic instruction, which then works on the bytes itself.
  std::byte *update(Space space, int lane, uint64_t address, uint32_t bytes);

  /// Follows the lanes' reads or writes. An access that a barrier finds unfinished counts again
  /// after that barrier.
  void noteLdsAccess(const Row &addresses, uint32_t bytes, bool writing);
  /// Follows the writes of a load into LDS, which no one may touch until it has been waited for.
  void noteDirectLoad(const Row &addresses, uint32_t bytes);

  //===- Findings -----------------------------------------------------------------------------===//

  [[noreturn]] void fail(Problem problem, int lane, std::string cause,
                         std::optional<uint64_t> address = {}) const;
  /// For a rule that hardware forgives.
  void breach(Problem problem, int lane, std::string cause, std::optional<uint64_t> address = {});

  Workgroup &workgroup;
  State state = State::Ended;
  /// It lets the other waves run.
  bool sleeps = false;
  Observer observer;
  std::array<uint32_t, ScalarRegisters> scalars = {};
  alignas(64) std::array<Row, VectorRegisters> vectors;

private:
  /// A load that has been started: the how-manyth of its queue, and by which instruction.
  struct Ticket {
    uint64_t number = 0;
    const Instruction *instruction = nullptr;
    Queue queue = VectorMemory;
  };
  struct LdsAccess {
    Ticket ticket;
    Row addresses;
    Mask lanes;
    uint32_t bytes;
    bool writing;
  };

  void setUpScalars();
  void requireArrived(const Instruction &instruction) const;
  void issue(const Instruction &instruction);
  void landDirectLoad(const LdsAccess &load);

  Finding finding(Problem problem, int lane, std::string cause,
                  std::optional<uint64_t> address) const;
  Window &windowFor(int lane, uint64_t address, uint32_t bytes, bool writing);
  void requireInLds(int lane, uint32_t address, uint32_t bytes, bool writing) const;
  Stamp stampOf(int lane, bool atomic = false) const;
  void checkRead(Window &window, int lane, uint64_t address, uint32_t bytes);
  void writeChecked(Window &window, int lane, uint64_t address, uint32_t bytes,
                    const std::byte *data);
  void repeatLdsAccess(const LdsAccess &access);
  void reportRace(const Window &window, int lane, uint64_t address, bool writing,
                  const Conflict &conflict);

  const uint32_t index;
  const Instruction *current = nullptr, *next = nullptr, *lastBreach = nullptr;
  std::array<uint64_t, NoQueue> started = {}, finished = {};
  /// For each register, the last load into it.
  std::array<Ticket, size_t{VectorRegisters} + ScalarRegisters> tickets;
  /// Those that have not been waited for, oldest first.
  std::deque<LdsAccess> ldsAccesses, directLoads;
  /// While an unfinished access is counted again.
  bool isLate = false;
  std::vector<std::byte> scratch;
  Window *recent = nullptr;
};

} // namespace lh::sim::amd
