#include "sim/amd/isa/Transfers.h"

namespace lh::sim::amd {
namespace {

Row ldsAddresses(const Wave &wave, const Operand &place, uint32_t offset) {
  Row addresses = wave.vectors[place.index];
  for (uint32_t &address : addresses)
    address += offset;
  return addresses;
}

void readFromLds(Wave &wave, const Row &addresses, Transfer transfer, uint32_t first) {
  for (int lane : LanesOf(wave.active()))
    transfer.toRegisters(wave, first, lane, wave.readLds(lane, addresses[lane], transfer.bytes));
  wave.noteLdsAccess(addresses, transfer.bytes, false);
}

void writeToLds(Wave &wave, const Row &addresses, Transfer transfer, uint32_t first) {
  for (int lane : LanesOf(wave.active()))
    wave.writeLds(lane, addresses[lane], transfer.bytes,
                  transfer.fromRegisters(wave, first, lane).data());
  wave.noteLdsAccess(addresses, transfer.bytes, true);
}

/// Two places at once, whose offsets count in `unit` bytes.
void addPairs(InstructionSet &set, const std::string &name, uint8_t bytes, uint32_t unit) {
  auto placesOf = [unit](const Wave &wave, const Instruction &instruction, const Operand &place) {
    return std::array{ldsAddresses(wave, place, instruction.offset * unit),
                      ldsAddresses(wave, place, instruction.secondOffset * unit)};
  };
  auto read = [=](Wave &wave, const Instruction &load) {
    std::array<Row, 2> places = placesOf(wave, load, load.operands[1]);
    for (uint32_t i = 0; i < 2; ++i)
      readFromLds(wave, places[i], {bytes}, load.operands[0].index + i * bytes / 4);
  };
  auto write = [=](Wave &wave, const Instruction &store) {
    std::array<Row, 2> places = placesOf(wave, store, store.operands[0]);
    for (uint32_t i = 0; i < 2; ++i)
      writeToLds(wave, places[i], {bytes}, store.operands[1 + i].index);
  };
  set["ds_read" + name] = {read, Lds, /*loads=*/true};
  set["ds_write" + name] = {write, Lds, false, bytes};
}

/// Sixteen lanes read a block of 16 columns, each lane 8 bytes of a row, and each gets a column.
Semantics transposedReadOf(uint32_t elementBytes) {
  auto run = [=](Wave &wave, const Instruction &load) {
    if (wave.active() != UINT64_MAX)
      wave.fail(Problem::Divergence, wholeWave, "a transposing read needs all lanes");
    constexpr uint32_t bytes = 8, columns = 16;
    Row addresses = ldsAddresses(wave, load.operands[1], load.offset);
    std::array<std::byte, size_t{waveLanes} * bytes> blocks;
    for (int lane = 0; lane < waveLanes; ++lane)
      std::memcpy(&blocks[lane * bytes], wave.readLds(lane, addresses[lane], bytes), bytes);
    for (int lane = 0; lane < waveLanes; ++lane) {
      const std::byte *top =
          &blocks[lane / columns * columns * bytes + lane % columns * elementBytes];
      std::array<std::byte, bytes> column;
      for (uint32_t at = 0; at < bytes; at += elementBytes)
        std::memcpy(&column[at], top + at * columns, elementBytes);
      Transfer{bytes}.toRegisters(wave, load.operands[0].index, lane, column.data());
    }
    wave.noteLdsAccess(addresses, bytes, false);
  };
  return {run, Lds, /*loads=*/true};
}

Semantics ldsAtomicOf(Atomic atomic, bool returnsOld) {
  auto run = [=](Wave &wave, const Instruction &instruction) {
    Row addresses = ldsAddresses(wave, instruction.operands[returnsOld], instruction.offset);
    Lanes values, expected, old = {};
    wave.read(instruction.operands.back(), {8}, values);
    wave.read(instruction.operands[returnsOld + 1], {8}, expected);
    for (int lane : LanesOf(wave.active()))
      old[lane] = atomic.apply(wave.update(Local, lane, addresses[lane], atomic.bytes()),
                               values[lane], expected[lane]);
    if (returnsOld)
      wave.write(instruction.operands[0], old, wave.active());
  };
  return {run, Lds, returnsOld, 4};
}

void addLdsAtomics(InstructionSet &set) {
  using enum Combiner;
  // By the operation, and the letter of its type.
  const std::map<std::pair<std::string, char>, std::optional<Combiner>> all = {
      {{"add", 'u'}, Add},           {{"sub", 'u'}, Subtract},
      {{"min", 'i'}, Least},         {{"max", 'i'}, Most},
      {{"min", 'u'}, UnsignedLeast}, {{"max", 'u'}, UnsignedMost},
      {{"and", 'b'}, And},           {{"or", 'b'}, Or},
      {{"xor", 'b'}, Xor},           {{"wrxchg", 'b'}, Replace},
      {{"add", 'f'}, Add},           {{"min", 'f'}, Least},
      {{"max", 'f'}, Most},          {{"cmpst", 'b'}, std::nullopt}};
  for (const auto &[name, combiner] : all)
    for (auto [whole, real] : {std::pair{Scalar::I32, Scalar::F32}, {Scalar::I64, Scalar::F64}})
      for (bool returnsOld : {false, true})
        set[cat("ds_", name.first, returnsOld ? "_rtn_" : "_", name.second, bitsOf(whole))] =
            ldsAtomicOf({combiner, name.second == 'f' ? real : whole}, returnsOld);
}

} // namespace

void addLds(InstructionSet &set) {
  using enum Part;
  const std::map<std::string, Transfer> transfers = {{"b8", {1}},
                                                     {"u8", {1}},
                                                     {"i8", {1, true}},
                                                     {"b16", {2}},
                                                     {"u16", {2}},
                                                     {"i16", {2, true}},
                                                     {"b32", {4}},
                                                     {"b64", {8}},
                                                     {"b96", {12}},
                                                     {"b128", {16}},
                                                     {"u8_d16", {1, false, Word0}},
                                                     {"i8_d16", {1, true, Word0}},
                                                     {"u16_d16", {2, false, Word0}},
                                                     {"b8_d16_hi", {1, false, Word1}},
                                                     {"u8_d16_hi", {1, false, Word1}},
                                                     {"i8_d16_hi", {1, true, Word1}},
                                                     {"b16_d16_hi", {2, false, Word1}},
                                                     {"u16_d16_hi", {2, false, Word1}}};
  for (const auto &[name, transfer] : transfers) {
    auto read = [transfer](Wave &wave, const Instruction &load) {
      readFromLds(wave, ldsAddresses(wave, load.operands[1], load.offset), transfer,
                  load.operands[0].index);
    };
    auto write = [transfer](Wave &wave, const Instruction &store) {
      writeToLds(wave, ldsAddresses(wave, store.operands[0], store.offset), transfer,
                 store.operands[1].index);
    };
    set["ds_read_" + name] = {read, Lds, /*loads=*/true};
    set["ds_write_" + name] = {write, Lds, false, static_cast<uint8_t>(transfer.bytes)};
  }
  for (uint8_t bytes : {4, 8}) {
    addPairs(set, cat("2_b", 8 * bytes), bytes, bytes);
    addPairs(set, cat("2st64_b", 8 * bytes), bytes, 64 * bytes);
  }
  set["ds_read_b64_tr_b16"] = transposedReadOf(2);
  set["ds_read_b64_tr_b8"] = transposedReadOf(1);
  addLdsAtomics(set);
}

} // namespace lh::sim::amd
