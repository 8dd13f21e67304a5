// Scalar loads, and the buffer, global, flat and scratch instructions.

#include "sim/amd/isa/Transfers.h"

namespace lh::sim::amd {
namespace {

enum class Segment { Buffer, Global, Flat, Scratch };

/// Where each lane of one instruction goes.
class Addresses {
public:
  /// `place` is the instruction's vector address. Its scalar operands come last.
  Addresses(Wave &wave, const Instruction &instruction, Segment segment, const Operand &place)
      : wave(wave), segment(segment) {
    const Operand &last = instruction.operands.back();
    wave.read(place, {8}, addresses);
    uint64_t base = segment == Segment::Flat ? 0 : wave.scalar(last, {8});
    if (segment == Segment::Buffer)
      base = static_cast<uint32_t>(base) + applyDescriptor(instruction);
    else
      base += instruction.offset;
    for (uint64_t &address : addresses)
      address += base;
    if (segment == Segment::Scratch)
      for (uint64_t &address : addresses)
        address = scratchAperture + static_cast<uint32_t>(address);
  }

  /// Past a buffer's end, words read as zero.
  const std::byte *read(int lane, uint32_t bytes) {
    uint64_t address = addresses[lane];
    if (isIn(scratchAperture, address))
      return wave.scratchAt(lane, address, bytes);
    if (isIn(ldsAperture, address))
      return wave.readLds(lane, address, bytes);
    uint32_t inside = bytesInside(lane, bytes);
    if (inside == bytes)
      return wave.readGlobal(lane, address, bytes);
    clipped = {};
    if (inside > 0)
      std::memcpy(clipped.data(), wave.readGlobal(lane, address, inside), inside);
    return clipped.data();
  }

  void write(int lane, uint32_t bytes, const std::byte *data) {
    uint64_t address = addresses[lane];
    if (isIn(scratchAperture, address))
      std::memcpy(wave.scratchAt(lane, address, bytes), data, bytes);
    else if (isIn(ldsAperture, address))
      wave.writeLds(lane, address, bytes, data);
    else if (uint32_t inside = bytesInside(lane, bytes))
      wave.writeGlobal(lane, address, inside, data);
  }

  /// Null past a buffer's end.
  std::byte *update(int lane, uint32_t bytes) {
    uint64_t address = addresses[lane];
    if (isIn(ldsAperture, address))
      return wave.update(Local, lane, static_cast<uint32_t>(address), bytes);
    return bytesInside(lane, bytes) == bytes ? wave.update(Global, lane, address, bytes) : nullptr;
  }

private:
  bool isIn(uint64_t aperture, uint64_t address) const {
    return segment >= Segment::Flat && address >> 32 == aperture >> 32;
  }

  /// Returns the buffer's address. The scalar offset takes no part in the check of the bounds.
  uint64_t applyDescriptor(const Instruction &instruction) {
    uint32_t first = instruction.operands.end()[-2].index;
    constexpr uint32_t swizzles = 1U << 31, addsLaneNumber = 1 << 23;
    if (wave.scalars[first + 1] & swizzles || wave.scalars[first + 3] & addsLaneNumber)
      wave.fail(Problem::Unsupported, wholeWave, "swizzled buffers are not simulated");
    for (int lane = 0; lane < waveLanes; ++lane) {
      addresses[lane] = static_cast<uint32_t>(addresses[lane] + instruction.offset);
      left[lane] =
          wave.scalars[first + 2] - std::min<uint64_t>(addresses[lane], wave.scalars[first + 2]);
    }
    return bitField<int64_t>(wave.pair(first), 0, 48);
  }

  uint32_t bytesInside(int lane, uint32_t bytes) const {
    if (segment != Segment::Buffer || left[lane] >= bytes)
      return bytes;
    return left[lane] / 4 * 4;
  }

  Wave &wave;
  Segment segment;
  Lanes addresses;
  /// In a buffer, the bytes from each address to its end.
  Row left;
  std::array<std::byte, 16> clipped;
};

/// The lanes' values lie side by side in LDS, from M0 on.
void loadDirectly(Wave &wave, const Instruction &load, Segment segment, Transfer transfer) {
  if (transfer.bytes < 4)
    wave.fail(Problem::Unsupported, wholeWave,
              "direct loads of less than a word are not simulated");
  Addresses addresses(wave, load, segment, load.operands[0]);
  Row places;
  for (int lane : LanesOf(wave.active())) {
    places[lane] = wave.scalars[M0] + load.offset + lane * std::bit_ceil(transfer.bytes);
    wave.writeLds(lane, places[lane], transfer.bytes, addresses.read(lane, transfer.bytes));
  }
  wave.noteDirectLoad(places, transfer.bytes);
}

Semantics loadOf(Segment segment, Transfer transfer) {
  auto run = [=](Wave &wave, const Instruction &load) {
    if (load.toLds)
      return loadDirectly(wave, load, segment, transfer);
    Addresses addresses(wave, load, segment, load.operands[1]);
    for (int lane : LanesOf(wave.active()))
      transfer.toRegisters(wave, load.operands[0].index, lane,
                           addresses.read(lane, transfer.bytes));
  };
  return {run, VectorMemory, /*loads=*/true, static_cast<uint8_t>(transfer.bytes)};
}

Semantics storeOf(Segment segment, Transfer transfer) {
  auto run = [=](Wave &wave, const Instruction &store) {
    bool dataLeads = segment == Segment::Buffer;
    Addresses addresses(wave, store, segment, store.operands[dataLeads]);
    for (int lane : LanesOf(wave.active()))
      addresses.write(lane, transfer.bytes,
                      transfer.fromRegisters(wave, store.operands[!dataLeads].index, lane).data());
  };
  auto bytes = static_cast<uint8_t>(segment == Segment::Scratch ? 0 : transfer.bytes);
  return {run, VectorMemory, false, segment == Segment::Flat ? bytes : uint8_t{0}, bytes};
}

Semantics atomicOf(Segment segment, Atomic atomic) {
  auto run = [=](Wave &wave, const Instruction &instruction) {
    const std::vector<Operand> &operands = instruction.operands;
    size_t place = segment == Segment::Buffer ? 1 : instruction.returnsOld;
    Addresses addresses(wave, instruction, segment, operands[place]);
    Operand data = operands[segment == Segment::Buffer ? 0 : place + 1], result = operands[0];
    data.count = result.count = atomic.bytes() / 4;
    Lanes values, expected = {}, old = {};
    wave.read(data, {8}, values);
    data.index += data.count;
    if (!atomic.combiner)
      wave.read(data, {8}, expected);
    static std::mutex oneAtATime;
    std::scoped_lock lock(oneAtATime);
    for (int lane : LanesOf(wave.active()))
      if (std::byte *memory = addresses.update(lane, atomic.bytes()))
        old[lane] = atomic.apply(memory, values[lane], expected[lane]);
    if (instruction.returnsOld)
      wave.write(result, old, wave.active());
  };
  return {run, VectorMemory, /*loads=*/true, 0, 4};
}

std::map<std::string, Atomic> globalAtomics() {
  using enum Combiner;
  std::map<std::string, Atomic> all = {
      {"add_f32", {Add, Scalar::F32}},          {"add_f64", {Add, Scalar::F64}},
      {"min_f64", {Least, Scalar::F64}},        {"max_f64", {Most, Scalar::F64}},
      {"pk_add_f16", {Add, Scalar::F16, true}}, {"pk_add_bf16", {Add, Scalar::BF16, true}}};
  const std::map<std::string, std::optional<Combiner>> onIntegers = {
      {"add", Add}, {"sub", Subtract},       {"smin", Least},          {"smax", Most},
      {"and", And}, {"umin", UnsignedLeast}, {"umax", UnsignedMost},   {"or", Or},
      {"xor", Xor}, {"swap", Replace},       {"cmpswap", std::nullopt}};
  for (const auto &[name, combiner] : onIntegers) {
    all[name] = {combiner, Scalar::I32};
    all[name + "_x2"] = {combiner, Scalar::I64};
  }
  return all;
}

void loadScalars(Wave &wave, const Instruction &load) {
  const Operand &result = load.operands[0];
  uint64_t address = wave.scalar(load.operands[1], {8}) + load.offset;
  address = (address + wave.scalar(load.operands[2], {8})) & ~uint64_t{3};
  // LLVM widens a load up to its alignment, since that reaches into no other page.
  uint32_t bytes = 4 * result.count;
  if (Window *window = wave.workgroup.windowAt(address, 1); window && address % bytes == 0)
    bytes = std::min<uint64_t>(bytes, window->address + window->size - address);
  std::memcpy(&wave.scalars[result.index], wave.readGlobal(wholeWave, address, bytes), bytes);
}

} // namespace

void addGlobalMemory(InstructionSet &set) {
  using enum Part;
  const std::map<std::string, Transfer> words = {
      {"dword", {4}}, {"dwordx2", {8}}, {"dwordx3", {12}}, {"dwordx4", {16}}};
  std::map<std::string, Transfer> loads = {{"ubyte", {1}},
                                           {"sbyte", {1, true}},
                                           {"ushort", {2}},
                                           {"sshort", {2, true}},
                                           {"ubyte_d16", {1, false, Word0}},
                                           {"sbyte_d16", {1, true, Word0}},
                                           {"short_d16", {2, false, Word0}},
                                           {"ubyte_d16_hi", {1, false, Word1}},
                                           {"sbyte_d16_hi", {1, true, Word1}},
                                           {"short_d16_hi", {2, false, Word1}}};
  std::map<std::string, Transfer> stores = {{"byte", {1}},
                                            {"short", {2}},
                                            {"byte_d16_hi", {1, false, Word1}},
                                            {"short_d16_hi", {2, false, Word1}}};
  loads.insert(words.begin(), words.end());
  stores.insert(words.begin(), words.end());
  for (auto [prefix, segment] : {std::pair{"buffer_", Segment::Buffer},
                                 {"global_", Segment::Global},
                                 {"flat_", Segment::Flat},
                                 {"scratch_", Segment::Scratch}}) {
    for (const auto &[name, transfer] : loads)
      set[cat(prefix, "load_", name)] = loadOf(segment, transfer);
    for (const auto &[name, transfer] : stores)
      set[cat(prefix, "store_", name)] = storeOf(segment, transfer);
    for (const auto &[name, atomic] : globalAtomics())
      set[cat(prefix, "atomic_", name)] = atomicOf(segment, atomic);
  }
  for (const auto &[name, transfer] : words)
    set["global_load_lds_" + name] = {[transfer](Wave &wave, const Instruction &load) {
                                        loadDirectly(wave, load, Segment::Global, transfer);
                                      },
                                      VectorMemory, false, static_cast<uint8_t>(transfer.bytes)};
  for (const char *count : {"", "x2", "x4", "x8", "x16"})
    set[cat("s_load_dword", count)] = {loadScalars, ScalarMemory, /*loads=*/true};
}

} // namespace lh::sim::amd
