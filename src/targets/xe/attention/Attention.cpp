// Each subgroup has a tile to itself, with its queries in registers. DPAS leaves the scores of a
// query across the lanes, which is also how it takes the weights for the second product.
//
// A maximum across lanes is slow, so the main loop has none: it keeps the peaks that it has. It
// leaves a block whose weights grow too large, or that has a mask, to a careful step.

#include "targets/xe/Builtins.h"
#include "targets/xe/Passes.h"
#include "targets/xe/attention/Rows.h"

#include <mlir/Dialect/Math/IR/Math.h>

#include <numeric>

namespace lh::xe {
namespace {

using attention::Function;
using attention::Kernel;
using attention::Number;
using attention::Query;

class TileBuilder {
public:
  TileBuilder(Kernel &kernel, Int number, Int subgroup, int64_t subgroups, int64_t prefetch)
      : kernel(kernel), function(kernel.function), b(kernel.b), tile(kernel.tile(number)),
        keys(kernel, function.keys, tile.batch, function.headSize),
        values(kernel, function.values, tile.batch, function.valueSize), subgroup(subgroup),
        lane(Int{&b, xevm::LaneIdOp::create(b, b.getI32Type(), nullptr)}.as(b.getIndexType())),
        subgroups(subgroups), prefetchDistance(prefetch), rows(function.tiling.queries),
        height(std::min(rows, maxDpasRows)), keyPieces(function.tiling.keys / lanes),
        valuePieces(ceilDiv(function.valueSize, lanes)) {}

  void build() {
    loadQueries();
    State start{tile.blocks.first, Values(rows / height * valuePieces, zeroOf(b, sumType())),
                Values(rows, kernel.lowestPeak().get()), Values(rows, kernel.real(0).get())};
    Value endOfWhole = tile.blocks.end.min(tile.wholeBlocks.end.value);
    store(unpack(emitDoWhile(b, pack(start), [&](Values &carried) {
      State state = carefulStep(unpack(carried));
      Value isQuick = arith::AndIOp::create(b, kernel.isWhole(tile, state.block),
                                            state.block.below(endOfWhole));
      carried = emitUpdateIf(b, isQuick, pack(state), [&] {
        return emitDoWhile(b, pack(state), [&](Values &inner) -> Value {
          Value wasTaken = quickStep(inner);
          return arith::AndIOp::create(b, wasTaken, unpack(inner).block.below(endOfWhole));
        });
      });
      return unpack(carried).block.below(tile.blocks.end.value);
    })));
  }

private:
  struct State {
    /// The next one.
    Int block;
    /// A vector for each group of rows that one DPAS takes, and each 16 columns.
    Values sums;
    /// For each row. A peak is the same in all lanes, and a total has only the lane's own keys.
    Values peaks, totals;
  };
  /// A lane's numbers for one block: [row][16 keys].
  using Table = SmallVector<SmallVector<Number>>;

  static Values pack(const State &state) {
    return joined({{state.block}, state.sums, state.peaks, state.totals});
  }
  State unpack(ValueRange carried) {
    Pieces pieces(carried.drop_front());
    return {{&b, carried[0]},
            pieces.take(rows / height * valuePieces),
            pieces.take(rows),
            pieces.take(rows)};
  }

  VectorType sumType() { return VectorType::get(height, b.getF32Type()); }
  Query queryOf(int64_t row) { return kernel.query(tile.batch, tile.firstQuery + row); }
  Number call(const char *builtin, Number x) {
    return {b, callBuiltin(b, builtin, "f", b.getF32Type(), x.get())};
  }
  Number elementOf(Value piece, int64_t row) {
    return {b, b.createOrFold<vector::ExtractOp>(piece, row % height)};
  }
  /// A vector of what `element` gives for each row of a group.
  Value pieceOf(int64_t group, function_ref<Number(int64_t)> element) {
    Values elements;
    for (int64_t row = group * height; row < (group + 1) * height; ++row)
      elements.push_back(element(row).get());
    return vector::FromElementsOp::create(b, VectorType::get(height, elements[0].getType()),
                                          elements);
  }

  Value dpas(Value left, Value right, Value sums) {
    using enum xevm::ElemType;
    xevm::ElemType input = function.keys.element().isBF16() ? BF16 : F16;
    return xevm::MMAOp::create(b, sumType(), left, right, sums,
                               b.getAttr<xevm::MMAShapeAttr>(height, lanes, lanes),
                               b.getAttr<xevm::MMATypesAttr>(F32, input, input, F32));
  }

  void loadQueries() {
    SmallVector<Values> byRow(rows);
    for (int64_t row = 0; row < rows; ++row) {
      QueryRow head(kernel, function.queries.buffer,
                    kernel.offsetOf(function.queries, queryOf(row)), function.headSize);
      for (int64_t column = 0; column < function.headSize; column += lanes)
        byRow[row].push_back(head.load(column));
    }
    queries.resize(byRow.front().size());
    for (size_t step = 0; step < queries.size(); ++step)
      for (int64_t group = 0; group < rows / height; ++group)
        queries[step].push_back(
            pieceOf(group, [&](int64_t row) { return Number(b, byRow[row][step]); }));
  }

  /// The subgroups of a workgroup mostly have the same keys, so each fetches a share.
  void prefetch(Int block) {
    if (prefetchDistance == 0)
      return;
    for (KeyRows *rows : {&keys, &values})
      rows->prefetch((block + prefetchDistance) * function.tiling.keys, function.tiling.keys,
                     subgroup, subgroups);
  }

  Table scoresOf(Int block) {
    prefetch(block);
    Int first = block * function.tiling.keys;
    SmallVector<Values> products(keyPieces, Values(rows / height, zeroOf(b, sumType())));
    // The loads of a step are in flight together, and its products do not wait for each other.
    for (auto [step, groups] : llvm::enumerate(queries)) {
      Values transposed;
      for (int64_t piece = 0; piece < keyPieces; ++piece)
        transposed.push_back(keys.loadTransposed(first + piece * lanes, int64_t(step) * lanes));
      for (int64_t piece = 0; piece < keyPieces; ++piece)
        for (auto [product, group] : llvm::zip(products[piece], groups))
          product = dpas(group, transposed[piece], product);
    }
    Table scores(rows);
    for (int64_t row = 0; row < rows; ++row)
      for (int64_t piece = 0; piece < keyPieces; ++piece) {
        Value product = elementOf(products[piece][row / height], row).get();
        scores[row].emplace_back(
            b, kernel.score(product, queryOf(row), first + piece * lanes + lane.value));
      }
    return scores;
  }

  /// Turns scores into weights, and returns each row's sum of them.
  SmallVector<Number> weigh(Table &table, ValueRange peaks) {
    SmallVector<Number> sums;
    for (auto [row, peak] : llvm::zip(table, peaks)) {
      for (Number &entry : row)
        entry = call("native_exp2", kernel.exponent(entry, {b, peak}));
      sums.push_back(std::accumulate(row.begin() + 1, row.end(), row.front()));
    }
    return sums;
  }

  /// Rounds to a type, and returns the integer that has those bits.
  Value bitsOf(Number x, Type type) {
    if (!type.isBF16())
      return x.to<arith::TruncFOp>(type).bits().get();
    // One instruction for several. SPIR-V's own op for it is newer than Debian's validator.
    return callSymbol(b, "__builtin_IB_ftobf_1", b.getI16Type(), x.get());
  }

  void addValues(State &state, const Table &weights) {
    int64_t down = powerOfTwoIn(keyPieces, 2);
    for (int64_t piece = 0; piece < keyPieces; piece += down) {
      SmallVector<Values> left(down);
      for (int64_t step = 0; step < down; ++step)
        for (int64_t group = 0; group < rows / height; ++group)
          left[step].push_back(pieceOf(group, [&](int64_t row) {
            return Number(b, bitsOf(weights[row][piece + step], function.values.element()));
          }));
      for (int64_t first = 0; first < valuePieces; first += 2) {
        SmallVector<Values> right =
            values.load(state.block * function.tiling.keys + piece * lanes, down * lanes,
                        first * lanes, std::min<int64_t>(valuePieces - first, 2) * lanes);
        for (int64_t step = 0; step < down; ++step)
          for (int64_t column = 0; column < std::ssize(right); ++column)
            for (int64_t group = 0; group < rows / height; ++group) {
              Value &sum = state.sums[group * valuePieces + first + column];
              sum = dpas(left[step][group], right[column][step], sum);
            }
      }
    }
    state.block = state.block + 1;
  }

  void mask(SmallVector<Number> &scores, Int block, int64_t row) {
    attention::Range seen = kernel.keysSeen(tile, queryOf(row));
    Number own(b, lane.as(b.getI32Type()));
    for (auto [piece, score] : llvm::enumerate(scores)) {
      // These are the same in all lanes, and so take no register of their own.
      Int first = block * function.tiling.keys + int64_t(piece) * lanes;
      auto laneOf = [&](Int key) { return Number(b, (key - first.value).as(b.getI32Type())); };
      score = select(own < laneOf(seen.end), score, -HUGE_VAL);
      if (seen.first.known() != 0)
        score = select(own < laneOf(seen.first), -HUGE_VAL, score);
    }
  }

  State carefulStep(State state) {
    Table table = scoresOf(state.block);
    SmallVector<Number> factors;
    for (int64_t row = 0; row < rows; ++row) {
      if (kernel.needsMasks())
        mask(table[row], state.block, row);
      Number old(b, state.peaks[row]), largest = largestOf(table[row]);
      Number peak = largestOf({old, kernel.peakOf(call("sub_group_reduce_max", largest))});
      factors.push_back(call("native_exp2", kernel.gap(old, peak)));
      state.peaks[row] = peak.get();
    }
    for (auto [total, factor, sum] : llvm::zip(state.totals, factors, weigh(table, state.peaks)))
      total = fma({b, total}, factor, sum).get();
    for (auto [i, sum] : llvm::enumerate(state.sums))
      sum = pieceOf(int64_t(i) / valuePieces,
                    [&](int64_t row) { return elementOf(sum, row) * factors[row]; });
    addValues(state, table);
    return state;
  }

  /// Returns whether it has taken the block.
  Value quickStep(Values &carried) {
    // f16 holds such weights, and the totals are far from overflowing.
    constexpr double heaviest = 1 << 10;
    State state = unpack(carried);
    Table table = scoresOf(state.block);
    SmallVector<Number> sums = weigh(table, state.peaks);
    Value isHeavy = (largestOf(sums) > heaviest).to<arith::ExtUIOp>(b.getI32Type()).get();
    Value fits =
        (Number(b, callBuiltin(b, "sub_group_any", "i", b.getI32Type(), isHeavy)) == 0).get();
    carried = emitUpdateIf(b, fits, Values(carried), [&] {
      for (auto [total, sum] : llvm::zip(state.totals, sums))
        total = (Number(b, total) + sum).get();
      addValues(state, table);
      return pack(state);
    });
    return fits;
  }

  static Number largestOf(ArrayRef<Number> numbers) {
    Number largest = numbers.front();
    for (Number number : numbers.drop_front())
      largest = largest.apply<LLVM::MaxNumOp>(number);
    return largest;
  }

  void store(const State &state) {
    for (int64_t row = 0; row < rows; ++row) {
      Query query = queryOf(row);
      Number total = call("sub_group_reduce_add", {b, state.totals[row]});
      Kernel::Result result =
          kernel.result(tile, query, {b, state.peaks[row]}, total, lane.below(1));
      emitIf(b, query.exists, [&] {
        QueryRow head(kernel, result.buffer, result.offset, function.valueSize);
        for (int64_t piece = 0; piece < valuePieces; ++piece) {
          Number sum = elementOf(state.sums[row / height * valuePieces + piece], row);
          head.store(bitsOf(sum * result.factor, getElementTypeOrSelf(result.buffer)),
                     piece * lanes);
        }
      });
    }
  }

  Kernel &kernel;
  const Function &function;
  ImplicitLocOpBuilder &b;
  attention::Tile tile;
  KeyRows keys, values;
  Int subgroup, lane;
  int64_t subgroups, prefetchDistance;
  /// Of the tile, and of one DPAS; and the pieces of 16 in a block of keys and in a head of values.
  int64_t rows, height, keyPieces, valuePieces;
  /// As As of DPAS: [16 columns][group of rows].
  SmallVector<Values> queries;
};

struct Attention
    : SimplePass<Attention, xevm::XeVMDialect, LLVM::LLVMDialect, gpu::GPUDialect,
                 math::MathDialect, memref::MemRefDialect, scf::SCFDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-xe-attention";
  static constexpr auto summary = "Make an attention function a kernel of block loads and DPAS";
  Option<int64_t> queries{*this, "queries", llvm::cl::desc("Of a subgroup"), llvm::cl::init(8)};
  Option<int64_t> keys{*this, "keys", llvm::cl::desc("Of a block"), llvm::cl::init(32)};
  Option<int64_t> splits{*this, "splits", llvm::cl::desc("Parts of the keys"), llvm::cl::init(1)};
  Option<int64_t> subgroups{*this, "subgroups", llvm::cl::desc("Of a workgroup"),
                            llvm::cl::init(8)};
  Option<int64_t> prefetch{*this, "prefetch", llvm::cl::desc("Blocks ahead"), llvm::cl::init(1)};

  LogicalResult check(const Function &function) {
    auto isPowerOfTwoFrom = [](int64_t value, int64_t least) {
      return value >= least && llvm::isPowerOf2_64(value);
    };
    auto isLoadable = [](int64_t head) { return allowsBlockAccess(2, 2 * head, 2 * head, 0); };
    if (!isPowerOfTwoFrom(queries, 2) || !isPowerOfTwoFrom(keys, lanes) ||
        !isPowerOfTwoFrom(subgroups, 1) || prefetch < 0)
      return function.host.emitError("expected powers of two: at least 2 'queries', 16 'keys' and "
                                     "1 of 'subgroups'; and a 'prefetch' of at least 0");
    if (function.keys.element().getIntOrFloatBitWidth() != 16 || !isLoadable(function.headSize) ||
        !isLoadable(function.valueSize))
      return function.host.emitError("expected f16 or bf16, in heads of at least 32 in steps of 8");
    return success();
  }

  LogicalResult lower(func::FuncOp host) {
    FailureOr<Function> function = Function::read(host, {queries, keys, splits});
    if (failed(function) || failed(check(*function)))
      return failure();
    ImplicitLocOpBuilder atEnd = function->atEnd();
    Kernel kernel(*function, "", function->tileCount(atEnd).ceilDiv(subgroups), subgroups * lanes);
    ImplicitLocOpBuilder &b = kernel.b;
    kernel.op->getParentOp()->setAttr(buildFlagsAttribute, b.getStringAttr(largeRegisterFile));
    Int subgroup =
        Int{&b, xevm::SubgroupIdOp::create(b, b.getI32Type(), nullptr)}.as(b.getIndexType());
    Int number = kernel.group() * subgroups.getValue() + subgroup.value;
    emitIf(b, number.below(kernel.tileCount().value),
           [&] { TileBuilder(kernel, number, subgroup, subgroups, prefetch).build(); });
    attention::addJoiningKernel(*function, lanes);
    function->finish();
    return success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<func::FuncOp>(root, [&](func::FuncOp host) { return lower(host); });
  }
};

} // namespace

std::unique_ptr<Pass> createAttention() { return std::make_unique<Attention>(); }

} // namespace lh::xe
