// An MFMA wants a lane's values to be neighbours along K. An operand that lies across K is
// transposed in registers on its way to LDS, or on gfx950 by the reads from there.

#include "targets/amd/Operand.h"

namespace lh::amd {
namespace {

/// What a row gets of one transposition.
constexpr int64_t placeBytes = 8;

class AcrossK : public Operand {
protected:
  using Operand::Operand;

  /// It moves along, since the matrix may be larger than an offset can be, and ends with the last
  /// value of k.
  Value descriptorAt(Int k) const {
    Type wide = emit.b.getI64Type();
    // A clamp would become a vector instruction, and every load a loop over the lanes' descriptors.
    auto upToEnd = [&](Int at) { return at.with<arith::MinSIOp>(panel.depthLeft.value); };
    Int left = upToEnd(k + depth()) - upToEnd(k).value;
    return emit.descriptor(emit.advance(panel.pointer, k.as(wide) * panel.pitch.as(wide).value),
                           left * panel.pitch.value);
  }

  Int offsetOf(Int row, Int k) const {
    return emit.offsetIf(emit.less(row, panel.rowsLeft),
                         k * panel.pitch.value + (row * panel.elementBytes).value);
  }
};

/// A thread loads a few neighbouring rows for several k, and writes each row's as one.
class TransposedInRegisters final : public AcrossK {
public:
  TransposedInRegisters(const Emitter &emit, const Panel &panel, const Staging &staging)
      : AcrossK(emit, panel, staging, placeBytes * rowsOf(panel)) {}

  int64_t loads() const override { return rounds() * loadsOfUnit(); }

  SmallVector<Value> fetch(Value, Int k) const override {
    Value source = descriptorAt(k);
    SmallVector<Value> columns;
    for (int64_t round = 0; round < rounds(); ++round) {
      auto [row, place] = unitIn(round);
      Int first = offsetOf(row, place * loadsOfUnit());
      for (int64_t i = 0; i < loadsOfUnit(); ++i)
        columns.push_back(emit.load(emit.bitsType(rowsOf(panel) * panel.elementBytes), source,
                                    first + (panel.pitch * i).value));
    }
    return columns;
  }

  void fill(Value stage, ArrayRef<Value> fetched) const override {
    for (int64_t round = 0; round < rounds(); ++round) {
      auto [row, place] = unitIn(round);
      SmallVector<Value> rows = transposed(fetched.slice(round * loadsOfUnit(), loadsOfUnit()));
      for (int64_t i = 0; i < std::ssize(rows); ++i)
        LLVM::StoreOp::create(emit.b, rows[i], placeOf(stage, row + i, place * placeBytes),
                              placeBytes);
    }
  }

private:
  static int64_t rowsOf(const Panel &panel) {
    return std::min<int64_t>(4, chunkBytes / panel.elementBytes);
  }
  int64_t loadsOfUnit() const { return placeBytes / panel.elementBytes; }

  /// Its first row, and its place in that. Sixteen lanes write at once: four groups of rows, by
  /// four places.
  std::array<Int, 2> unitIn(int64_t round) const {
    Int number = numberIn(round, emit.thread()), outer = number / 16;
    int64_t blocks = panel.rows / rowsOf(panel) / 4;
    Int group = outer % blocks * 4 + (number % 4).value;
    return {group * rowsOf(panel), outer / blocks * 4 + (number / 4 % 4).value};
  }

  /// From a value for each k to two words for each row.
  SmallVector<Value> transposed(ArrayRef<Value> columns) const {
    ImplicitLocOpBuilder &b = emit.b;
    using Words = SmallVector<Value>;
    SmallVector<Words> all;
    for (Value column : columns)
      all.push_back(isa<VectorType>(column.getType())
                        ? Words(vector::ToElementsOp::create(b, column).getResults())
                        : Words{column});
    // Each pass interleaves pairs of columns, which doubles the bytes that a row has side by side.
    static const std::map<int64_t, std::array<int64_t, 2>> selectors = {
        {1, {0x05010400, 0x07030602}}, {2, {0x05040100, 0x07060302}}};
    for (int64_t together = panel.elementBytes; together < placeBytes; together *= 2) {
      SmallVector<Words> merged(all.size() / 2);
      for (auto [i, words] : llvm::enumerate(merged))
        for (auto [low, high] : llvm::zip(all[2 * i], all[2 * i + 1])) {
          if (together == 4) {
            words.append({low, high});
            continue;
          }
          for (int64_t selector : selectors.at(together))
            words.push_back(emit.pickBytes(high, low, selector));
        }
      all = merged;
    }
    SmallVector<Value> rows;
    for (int64_t row = 0; row < rowsOf(panel); ++row)
      rows.push_back(vector::FromElementsOp::create(b, emit.bitsType(placeBytes),
                                                    ArrayRef(all.front()).slice(2 * row, 2)));
    return rows;
  }
};

/// In one transposing read, sixteen lanes take a square's part of a run of lines, a line being one
/// value of k. Half a wave reads at once, so LDS keeps two such runs together as a block, with 64
/// bytes of each line. Within a block, the squares are swizzled by the line.
class TransposedByReads final : public AcrossK {
public:
  TransposedByReads(const Emitter &emit, const Panel &panel, const Staging &staging)
      : AcrossK(emit, panel, staging, chunkBytes), run(placeBytes / panel.elementBytes),
        squareBytes(squareSide * panel.elementBytes),
        blocksAcross(panel.rows * panel.elementBytes / lineBytes) {}

  SmallVector<Value> fetch(Value stage, Int k) const override {
    Value source = descriptorAt(k);
    constexpr int64_t chunks = lineBytes / chunkBytes;
    for (int64_t round = 0; round < rounds(); ++round) {
      Int number = numberIn(round, emit.thread());
      Int line = number / chunks % (2 * run), block = number / chunks / (2 * run);
      Int byte =
          block % blocksAcross * lineBytes + swizzled(number % chunks * chunkBytes, line).value;
      // A lane's chunk is two runs, which lie in blocks one after the other.
      Int layer = block / blocksAcross;
      Int runs = layer / 2 * 4 + (line / run * 2).value + (layer % 2).value;
      loadDirectly(stage, round, source,
                   offsetOf(byte / panel.elementBytes, runs * run + (line % run).value));
    }
    return {};
  }

  Value read(Value stage, Int start, Int, int64_t square, int64_t fragment) const override {
    int64_t lanesOfLine = squareSide / run, blockBytes = 2 * run * lineBytes;
    int64_t squaresOfBlock = lineBytes / squareBytes;
    Int lane = emit.lane(), line = lane % (waveLanes / 2) / lanesOfLine;
    Int byte = (start + square % squaresOfBlock * squareSide) * panel.elementBytes;
    Int block = lane / (waveLanes / 2) * (2 * blocksAcross) + (byte / lineBytes).value;
    Int own = block * blockBytes + (line * lineBytes).value +
              swizzled(byte % lineBytes, line).value + (lane % lanesOfLine * placeBytes).value;
    auto half = [&](int64_t which) {
      int64_t further = (4 * fragment + which) * blocksAcross + square / squaresOfBlock;
      return readTransposed(emit.advance(emit.advance(stage, own),
                                         emit.number(staging.offset + further * blockBytes)));
    };
    Value low = half(0), high = half(1);
    return vector::ShuffleOp::create(emit.b, low, high, ArrayRef<int64_t>{0, 1, 2, 3});
  }

private:
  static constexpr int64_t lineBytes = 64;

  /// Four lines fill the banks.
  Int swizzled(Int byte, Int line) const { return byte ^ (line / 4 * squareBytes).value; }

  Value readTransposed(Value pointer) const {
    Type words = emit.bitsType(placeBytes);
    if (panel.elementBytes == 1)
      return ROCDL::ds_read_tr8_b64::create(emit.b, words, pointer, nullptr, nullptr, nullptr);
    Type halves = VectorType::get(run, emit.b.getI16Type());
    return emit.bitcast(
        ROCDL::ds_read_tr16_b64::create(emit.b, halves, pointer, nullptr, nullptr, nullptr), words);
  }

  int64_t run, squareBytes, blocksAcross;
};

} // namespace

std::unique_ptr<Operand> operandAcrossK(const Emitter &emit, const Panel &panel,
                                        const Staging &staging) {
  if (staging.isDirect)
    return std::make_unique<TransposedByReads>(emit, panel, staging);
  return std::make_unique<TransposedInRegisters>(emit, panel, staging);
}

} // namespace lh::amd
