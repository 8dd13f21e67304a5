// For each block of keys a warpgroup starts two products: the scores of that block, and the sums
// with the weights of the block before. It makes the next weights while the second still runs.

#include "targets/cuda/Instructions.h"
#include "targets/cuda/attention/Block.h"

namespace lh::cuda {
namespace {

using attention::Number;
using attention::Query;
using attention::Tile;

constexpr unsigned globalSpace = 1;
/// The lanes that share a row, and the bytes that the swizzle moves as one.
constexpr int64_t quadLanes = 4, chunkBytes = 16;
/// Named barriers: one for each warpgroup's turn, and one that it has to itself.
constexpr int64_t firstTurnBarrier = 1, firstOwnBarrier = 4;

class Consumer {
public:
  Consumer(AttentionBlock &block, Int warp)
      : block(block), kernel(block.kernel), function(kernel.function), b(kernel.b),
        emit(b, function.keys.element()), lane(emit.lane()), warpgroup(warp / warpgroupWarps),
        firstRow(warp * warpRows + (lane / quadLanes).value) {}

  void run() {
    if (block.options.pingPong)
      emitIf(b, emit.number(block.warpgroups - 2).below(warpgroup.value), [&] { passTurn(); });
    Int count = block.tileCount();
    fetchQueries(kernel.index(0));
    emitFor(kernel.index(0), count, 1, [&](Int number) {
      runTile(block.tile(number), [&] {
        emitIf(b, (number + 1).below(count.value), [&] { fetchQueries(number + 1); });
      });
    });
  }

private:
  /// `peaks` and `totals` have a value for each of the lane's two rows.
  struct State {
    Values sums, peaks, totals, weights;
  };

  struct Weights {
    Values values, peaks, totals;
  };

  std::array<Query, 2> queriesOf(const Tile &tile) {
    Int first = tile.firstQuery + firstRow.as(b.getIndexType()).value;
    return {kernel.query(tile.batch, first), kernel.query(tile.batch, first + 8)};
  }

  Value address(Value buffer, Int offset) {
    Value start = kernel.pointer(buffer, globalSpace);
    Type element = b.getIntegerType(getElementTypeOrSelf(buffer).getIntOrFloatBitWidth());
    return LLVM::GEPOp::create(b, start.getType(), element, start, offset.as(b.getI64Type()).value);
  }

  //===- Queries ----------------------------------------------------------===//

  /// Of a chunk in a panel of one of the lane's rows.
  Int placeOfQuery(int64_t row, int64_t panel, Int chunk) {
    return (firstRow + 8 * row) * rowBytes +
           ((chunk ^ (lane / quadLanes).value) * chunkBytes).value +
           (block.queriesStart + panel * block.warpgroups * panelBytes);
  }

  /// The rows of a tile need not be neighbours in memory, so they cannot come by TMA.
  void fetchQueries(Int tileNumber) {
    constexpr int64_t chunkColumns = chunkBytes / 2, quadColumns = quadLanes * chunkColumns;
    for (auto [row, query] : llvm::enumerate(queriesOf(block.tile(tileNumber)))) {
      Int start = kernel.offsetOf(function.queries, query);
      for (int64_t first = 0; first < function.headSize; first += quadColumns) {
        Int column = lane % quadLanes * chunkColumns + first;
        Value bytes = emit.number(chunkBytes);
        if (first + quadColumns > function.headSize) {
          bytes =
              arith::SelectOp::create(b, column.below(function.headSize), bytes, emit.number(0));
          column = column.min(function.headSize - chunkColumns);
        }
        emit.copyAsync(placeOfQuery(int64_t(row), first / panelColumns,
                                    lane % quadLanes + first % panelColumns / chunkColumns),
                       address(function.queries.buffer, start + column.as(b.getIndexType()).value),
                       bytes);
      }
    }
  }

  /// Where each 16 columns of a head start, with its panels that far apart.
  SmallVector<int64_t> headSteps(int64_t panelDistance) const {
    SmallVector<int64_t> steps;
    for (int64_t column = 0; column < function.headSize; column += wgmmaDepth)
      steps.push_back(column / panelColumns * panelDistance + column % panelColumns * 2);
    return steps;
  }

  void meetWarpgroup() { emit.waitAt(warpgroup + firstOwnBarrier, warpgroupThreads); }

  /// For each 16 columns, four registers or one descriptor.
  Values takeQueries() {
    emit.awaitCopies();
    if (!block.options.queriesInRegisters) {
      emit.fenceForProducts();
      meetWarpgroup();
      return emit.descriptors(warpgroup * panelBytes + block.queriesStart, chunkBytes,
                              headSteps(block.warpgroups * panelBytes));
    }
    emit.syncWarp();
    Values registers;
    for (int64_t column = 0; column < function.headSize; column += wgmmaDepth)
      for (int64_t part = 0; part < 4; ++part) {
        Int chunk = emit.number(column % panelColumns / 8 + part / 2);
        Int place =
            placeOfQuery(part % 2, column / panelColumns, chunk) + (lane % quadLanes * 4).value;
        registers.push_back(LLVM::LoadOp::create(b, b.getI32Type(), emit.shared(place)));
      }
    emit.syncWarp();
    return registers;
  }

  //===- Products ---------------------------------------------------------===//

  Values startScores(ValueRange queries) {
    Values keys = emit.descriptors(block.keys.offset(), chunkBytes, headSteps(block.panelSize));
    block.keys.advance();
    Pieces pieces(queries);
    Values scores;
    NVVM::WgmmaFenceAlignedOp::create(b);
    for (Value step : keys)
      scores =
          emit.multiply(function.tiling.keys, scores, pieces.take(queries.size() / keys.size()),
                        step, /*rightIsTransposed=*/false);
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
    return scores;
  }

  Values startSums(Values sums, ValueRange weights) {
    SmallVector<int64_t> steps;
    for (int64_t key = 0; key < function.tiling.keys; key += wgmmaDepth)
      steps.push_back(key * rowBytes);
    block.values.awaitData();
    Values values = emit.descriptors(block.values.offset(), block.panelSize, steps);
    block.values.advance();
    if (!sums.empty())
      sums = emit.pin(sums);
    Pieces pieces(weights);
    NVVM::WgmmaFenceAlignedOp::create(b);
    for (Value step : values)
      sums =
          emit.multiply(function.valueSize, sums, pieces.take(4), step, /*rightIsTransposed=*/true);
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
    return sums;
  }

  Values finish(ValueRange sums, int64_t running, const Ring &ring) {
    Values done = emit.await(sums, running);
    ring.releasePreviousWithoutBranch();
    return done;
  }

  /// The warpgroups start their products in turns, so that one's softmax meets another's products.
  void awaitTurn() {
    if (block.options.pingPong)
      emit.waitAt(warpgroup + firstTurnBarrier, 2 * warpgroupThreads);
  }
  void passTurn() {
    if (block.options.pingPong)
      emit.arriveAt((warpgroup + 1) % block.warpgroups + firstTurnBarrier, 2 * warpgroupThreads);
  }

  //===- Softmax ----------------------------------------------------------===//

  Values scoresOf(Values products, const Tile &tile, Int keyBlock) {
    std::array<Query, 2> queries = queriesOf(tile);
    Int firstKey =
        keyBlock * function.tiling.keys + (lane % quadLanes * 2).as(b.getIndexType()).value;
    for (auto [i, product] : llvm::enumerate(products))
      product = kernel.score(product, queries[rowOfRegister(i)], firstKey + columnOfRegister(i));
    if (!kernel.needsMasks())
      return products;

    Value hasMask =
        b.createOrFold<arith::XOrIOp>(kernel.isWhole(tile, keyBlock), intConstant(b, 1, 1));
    return emitUpdateIf(b, hasMask, products, [&] {
      auto fromLane = [&](Int key) {
        return Number(b, emit.number(key) - emit.number(firstKey).value);
      };
      Values masked = products;
      for (size_t row = 0; row < 2; ++row) {
        attention::Range seen = kernel.keysSeen(tile, queries[row]);
        Number first = fromLane(seen.first), end = fromLane(seen.end);
        for (auto [i, score] : llvm::enumerate(masked)) {
          if (rowOfRegister(i) != row)
            continue;
          Number isSeen = end > columnOfRegister(i);
          if (seen.first.known() != 0)
            isSeen = isSeen & (first < columnOfRegister(i) + 1);
          score = select(isSeen, Number(b, score), -HUGE_VAL).get();
        }
      }
      return masked;
    });
  }

  /// Two chains for each row hide the latency of `Op`.
  template <typename Op>
  Number foldRow(ValueRange values, size_t row) {
    std::array<Value, 2> chains = {values[2 * row], values[2 * row + 1]};
    for (size_t i = 4 + 2 * row; i < values.size(); i += 4)
      for (size_t chain = 0; chain < 2; ++chain)
        chains[chain] = Op::create(b, chains[chain], values[i + chain]);
    return {b, Op::create(b, chains[0], chains[1])};
  }

  template <typename Op>
  Number acrossQuad(Value value) {
    for (int64_t distance = 1; distance < quadLanes; distance *= 2)
      value = Op::create(b, value, emit.exchange(value, distance));
    return {b, value};
  }

  Weights weigh(ValueRange scores, ValueRange peaks) {
    // Any peak gives the same quotient. One that lags only lets the weights grow, here up to 2^8,
    // and saves most scalings of the sums.
    constexpr double lag = 8;
    Weights weights;
    for (size_t row = 0; row < 2; ++row) {
      Value largest = foldRow<LLVM::MaxNumOp>(scores, row).get();
      Number peak = kernel.peakOf(acrossQuad<LLVM::MaxNumOp>(largest)), old(b, peaks[row]);
      weights.peaks.push_back(select(kernel.gap(peak, old) > lag, peak, old).get());
    }
    for (auto [i, score] : llvm::enumerate(scores))
      weights.values.push_back(
          emit.exp2(kernel.exponent({b, score}, {b, weights.peaks[rowOfRegister(i)]}).get()));
    for (size_t row = 0; row < 2; ++row)
      weights.totals.push_back(foldRow<arith::AddFOp>(weights.values, row).get());
    return weights;
  }

  Values scaled(ValueRange sums, ArrayRef<Number> factors) {
    Values products;
    for (auto [i, sum] : llvm::enumerate(sums))
      products.push_back((Number(b, sum) * factors[rowOfRegister(i)]).get());
    return products;
  }

  //===- A tile -----------------------------------------------------------===//

  State step(const Tile &tile, Int keyBlock, ValueRange queries, const State &old) {
    block.keys.awaitData();
    awaitTurn();
    Values products = startScores(queries), sums = startSums(old.sums, old.weights);
    passTurn();
    Weights next = weigh(scoresOf(finish(products, 1, block.keys), tile, keyBlock), old.peaks);
    SmallVector<Number> factors;
    Values totals;
    for (size_t row = 0; row < 2; ++row) {
      factors.emplace_back(b,
                           emit.exp2(kernel.gap({b, old.peaks[row]}, {b, next.peaks[row]}).get()));
      totals.push_back(fma({b, old.totals[row]}, factors[row], {b, next.totals[row]}).get());
    }

    // All of that comes before the wait, and the old weights' registers are free only after it.
    Values pinned = emit.pin(joined({next.values, totals}));
    Pieces pieces(pinned);
    sums = finish(sums, 0, block.values);
    Values weights = emit.roundPairs(emit.pin(pieces.take(next.values.size())));
    Value moved = emit.anyInWarp((factors[0] * factors[1] != 1).get());
    sums = emitUpdateIf(b, moved, sums, [&] { return scaled(sums, factors); });
    return {sums, next.peaks, pieces.take(2), weights};
  }

  State unpack(ValueRange carried) const {
    Pieces pieces(carried);
    return {pieces.take(function.valueSize / 2), pieces.take(2), pieces.take(2),
            pieces.take(function.tiling.keys / 4)};
  }
  static Values pack(const State &state) {
    return joined({state.sums, state.peaks, state.totals, state.weights});
  }

  void runTile(const Tile &tile, function_ref<void()> fetchNextQueries) {
    Values queries = takeQueries();
    Int last = tile.blocks.end - 1, visits = tile.blocks.end - tile.blocks.first.value;
    block.keys.awaitData();
    Values products = startScores(queries);
    if (block.options.queriesInRegisters)
      fetchNextQueries();
    Weights first = weigh(scoresOf(finish(products, 0, block.keys), tile, last),
                          Values(2, kernel.lowestPeak().get()));
    State state{{}, first.peaks, first.totals, emit.roundPairs(first.values)};
    if (kernel.keyCount().known().value_or(INT64_MAX) > function.tiling.keys) {
      state.sums.assign(function.valueSize / 2, kernel.real(0).get());
      state =
          unpack(emitFor(kernel.index(1), visits, 1, pack(state), [&](Int visit, ValueRange old) {
            return pack(step(tile, last - visit.value, queries, unpack(old)));
          }));
    }
    Values sums = startSums(state.sums, state.weights);
    if (!block.options.queriesInRegisters) {
      meetWarpgroup();
      fetchNextQueries();
    }
    store(tile, finish(sums, 0, block.values), state);
    // Without this, LLVM makes the branches of the stores further ends of the loop over tiles, and
    // ptxas then takes that loop for divergent.
    emit.syncWarp();
  }

  void store(const Tile &tile, ValueRange sums, const State &state) {
    for (auto [row, query] : llvm::enumerate(queriesOf(tile))) {
      attention::Kernel::Result result =
          kernel.result(tile, query, {b, state.peaks[row]},
                        acrossQuad<arith::AddFOp>(state.totals[row]), (lane % quadLanes).below(1));
      Values own;
      for (auto [i, sum] : llvm::enumerate(sums))
        if (rowOfRegister(i) == row)
          own.push_back((Number(b, sum) * result.factor).get());
      SmallVector<Piece> pieces = piecesOf(own, getElementTypeOrSelf(result.buffer));
      emitIf(b, query.exists, [&] {
        for (const Piece &piece : pieces) {
          auto type = VectorType::get(std::ssize(piece.words), piece.words[0].getType());
          LLVM::StoreOp::create(
              b, vector::FromElementsOp::create(b, type, piece.words),
              address(result.buffer, result.offset + piece.column.as(b.getIndexType()).value),
              4 * piece.words.size());
        }
      });
    }
  }

  struct Piece {
    Int column;
    Values words;
  };

  /// What a lane stores of a row. Narrow elements are first traded between neighbouring lanes, so
  /// that each store of a quad fills 32 bytes.
  SmallVector<Piece> piecesOf(ValueRange row, Type element) {
    SmallVector<Piece> pieces;
    Int inQuad = lane % quadLanes;
    if (element.isF32()) {
      for (size_t i = 0; i < row.size(); i += 2)
        pieces.push_back({inQuad * 2 + int64_t(4 * i), {row[i], row[i + 1]}});
      return pieces;
    }
    Values words = Instructions(b, element).roundPairs(row);
    Value isEven = (lane % 2).below(1);
    auto byLane = [&](Value ofEven, Value ofOdd) -> Value {
      return arith::SelectOp::create(b, isEven, ofEven, ofOdd);
    };
    for (size_t i = 0; i + 1 < words.size(); i += 2) {
      Value traded = emit.exchange(byLane(words[i + 1], words[i]), 1);
      pieces.push_back({inQuad / 2 * 4 + (lane % 2 * 8).value + int64_t(8 * i),
                        {byLane(words[i], traded), byLane(traded, words[i + 1])}});
    }
    if (words.size() % 2 != 0)
      pieces.push_back({inQuad * 2 + 8 * (std::ssize(words) - 1), {words.back()}});
    return pieces;
  }

  AttentionBlock &block;
  attention::Kernel &kernel;
  const attention::Function &function;
  ImplicitLocOpBuilder &b;
  Instructions emit;
  /// `firstRow` is the first of the lane's two rows in the tile.
  Int lane, warpgroup, firstRow;
};

} // namespace

void consumeAttention(AttentionBlock &block, Int warp) { Consumer(block, warp).run(); }

} // namespace lh::cuda
