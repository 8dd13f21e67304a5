// Products with sums in f32: wgmma, with B in shared memory and A there or in registers, and mma,
// with both in registers. Also ldmatrix, which loads the operands of the latter.

#include "cudacard/Machine.h"
#include "workload/DType.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace cudacard {
namespace {

/// The value of each bit pattern.
const std::vector<float> &valuesOf(lh::DType type) {
  static std::map<lh::DType, std::vector<float>> tables;
  std::vector<float> &table = tables[type];
  for (uint32_t bits = table.size(); bits < 1u << 8 * bytesOf(type); ++bits)
    table.push_back(loadValue(type, reinterpret_cast<std::byte *>(&bits)));
  return table;
}

/// A matrix descriptor, whose rows run along K unless it is transposed.
class Operand {
public:
  using Row = std::array<float, 32>;

  Operand(uint64_t descriptor, lh::DType type, bool transposed)
      : start(fieldAt(descriptor, 0)), leading(fieldAt(descriptor, 16)),
        stride(fieldAt(descriptor, 32)), bytes(bytesOf(type)), transposed(transposed),
        values(&valuesOf(type)) {
    require(descriptor >> 62 == 1, "a swizzle other than of 128 bytes");
  }

  Row row(Block &block, int index) const {
    Row row = {};
    for (int k = 0; k < 32 / bytes; ++k) {
      uint64_t offset = transposed
                            ? index / 64 * leading + index % 64 * 2 + k / 8 * stride + k % 8 * 128
                            : index / 8 * stride + index % 8 * 128 + k * bytes;
      const std::byte *element = block.sharedAt(swizzled(start + offset), bytes);
      row[k] = (*values)[int(element[0]) | int(element[bytes - 1]) << 8 * (bytes - 1)];
    }
    return row;
  }

private:
  static uint64_t fieldAt(uint64_t descriptor, int bit) {
    return (descriptor >> bit & 0x3FFF) << 4;
  }

  uint64_t start, leading, stride;
  int bytes;
  bool transposed;
  const std::vector<float> *values;
};

/// The two rows of A of which a thread has sums.
using Rows = std::array<Operand::Row, 2>;

Rows rowsOf(Thread &t, const Operand &a) {
  int first = t.registers[WarpInBlock] % 4 * 16 + t.lane() / 4;
  return {a.row(t.block, first), a.row(t.block, first + 8)};
}

/// Of every 8 columns, a thread has two neighbours in each of two rows.
void multiply(Thread &t, const std::vector<Term> &sums, const Rows &rows, Operand b, bool adds) {
  for (size_t i = 0; i < sums.size() / 2; ++i) {
    Operand::Row column = b.row(t.block, i / 2 * 8 + t.lane() % 4 * 2 + i % 2);
    for (int half : {0, 1}) {
      uint64_t &bits = t.registers[sums[i / 2 * 4 + half * 2 + i % 2].reg];
      float sum = adds ? std::bit_cast<float>(uint32_t(bits)) : 0;
      bits = std::bit_cast<uint32_t>(
          sum + std::transform_reduce(column.begin(), column.end(), rows[half].begin(), 0.0f));
    }
  }
}

lh::DType typeOf(const std::string &name) {
  return lh::parseDType(name[0] == 'e' ? "f8" + name : name).value();
}

/// What all lanes offer for these terms, or null while some have yet to come.
const Fragments *exchange(Thread &t, std::vector<Term> terms, const std::vector<Term> &more = {}) {
  terms.insert(terms.end(), more.begin(), more.end());
  int turn = t.ticket.value_or(t.warp().meetings[UINT32_MAX].gate.openings) % 2;
  Fragments &fragments = t.warp().fragments[turn];
  std::ranges::transform(terms, fragments[t.lane()].begin(), [&](Term term) { return t[term]; });
  return t.meetsWarp() ? &fragments : nullptr;
}

/// The four lanes of a quad have a row's words in turn, in two registers of each.
Operand::Row rowOfQuad(const Fragments &fragments, int quad, std::array<int, 2> registers,
                       lh::DType type) {
  Operand::Row row = {};
  const std::vector<float> &values = valuesOf(type);
  int perWord = 4 / bytesOf(type), bits = 32 / perWord;
  for (int k = 0; k < 8 * perWord; ++k) {
    int word = k / perWord;
    uint32_t packed = fragments[quad * 4 + word % 4][registers[word / 4]];
    row[k] = values[packed >> k % perWord * bits & (values.size() - 1)];
  }
  return row;
}

Rows rowsOf(const Thread &t, const Fragments &fragments, lh::DType type) {
  return {rowOfQuad(fragments, t.lane() / 4, {0, 2}, type),
          rowOfQuad(fragments, t.lane() / 4, {1, 3}, type)};
}

Step warpProductStep(const Instruction &in) {
  return [&operands = in.operands, type = typeOf(in.words.end()[-2])](Thread &t) {
    const Fragments *fragments = exchange(t, operands[1], operands[2]);
    if (!fragments)
      return false;
    Rows rows = rowsOf(t, *fragments, type);
    for (int i = 0; i < 4; ++i) {
      Operand::Row column = rowOfQuad(*fragments, t.lane() % 4 * 2 + i % 2, {4, 5}, type);
      float sum = std::transform_reduce(column.begin(), column.end(), rows[i / 2].begin(),
                                        std::bit_cast<float>(uint32_t(t[operands[3][i]])));
      t.registers[operands[0][i].reg] = std::bit_cast<uint32_t>(sum);
    }
    return true;
  };
}

/// The lanes 8i to 8i + 7 name the rows of matrix i, and a quad gets one row of each.
Step loadMatricesStep(const Instruction &in) {
  return [&operands = in.operands](Thread &t) {
    const Fragments *addresses = exchange(t, operands[1]);
    if (!addresses)
      return false;
    for (size_t i = 0; i < operands[0].size(); ++i) {
      uint32_t address = (*addresses)[8 * i + t.lane() / 4][0], word = 0;
      require(address % 16 == 0, "a row of ldmatrix that is not aligned");
      std::memcpy(&word, t.block.sharedAt(address + t.lane() % 4 * 4, 4), 4);
      t.registers[operands[0][i].reg] = word;
    }
    return true;
  };
}

Step fromRegistersStep(const Instruction &in) {
  return [&operands = in.operands, aType = typeOf(in.words.end()[-2]),
          bType = typeOf(in.words.back())](Thread &t) {
    auto own = [&t, &operands] {
      std::array<uint32_t, 4> words = {};
      std::ranges::transform(operands[1], words.begin(), [&](Term term) { return t[term]; });
      return words;
    };
    const Fragments *fragments = exchange(t, operands[1]);
    if (!fragments)
      return false;
    Rows rows = rowsOf(t, *fragments, aType);
    bool transposed = operands.size() > 6 && t[operands[6][0]];
    t.products.add([&t, &operands, own, rows, given = own(), adds = t[operands[3][0]] != 0,
                    b = Operand(t[operands[2][0]], bType, transposed)] {
      require(own() == given, "a register was written while a wgmma was reading it");
      multiply(t, operands[0], rows, b, adds);
    });
    return true;
  };
}

} // namespace

Step productStep(const Instruction &in) {
  const auto &operands = in.operands;
  if (in.words[0] == "mma" && in.has("m16n8k16"))
    return warpProductStep(in);
  if (in.words[0] == "ldmatrix" && in.has("m8n8") && !in.has("trans"))
    return loadMatricesStep(in);
  if (in.words[0] != "wgmma")
    return {};
  if (in.has("fence"))
    return always([](Thread &) {});
  if (in.has("commit_group"))
    return always([](Thread &t) { t.products.commit(); });
  if (in.has("wait_group"))
    return [&](Thread &t) {
      t.products.finishAllBut(t[operands[0][0]]);
      return t.meetsWarp();
    };
  if (operands[1].size() > 1)
    return fromRegistersStep(in);
  return always(
      [&, aType = typeOf(in.words.end()[-2]), bType = typeOf(in.words.back())](Thread &t) {
        auto flag = [&](size_t index) { return index < operands.size() && t[operands[index][0]]; };
        t.products.add([&, a = Operand(t[operands[1][0]], aType, flag(6)),
                        b = Operand(t[operands[2][0]], bType, flag(7)),
                        adds = flag(3)] { multiply(t, operands[0], rowsOf(t, a), b, adds); });
      });
}

} // namespace cudacard
