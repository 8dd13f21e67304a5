// A workgroup has a tile, and brings each block of keys and values through LDS. A wave keeps its
// queries in registers. An MFMA leaves a query's scores in four lanes, and with the keys read in
// the right order, that is just how the second product takes the weights.

#include "passes/attention/Kernel.h"
#include "targets/amd/Operand.h"
#include "targets/amd/Passes.h"

#include <mlir/Dialect/Math/IR/Math.h>

#include <numeric>

namespace lh::amd {
namespace {

using attention::Function;
using attention::Kernel;
using attention::Number;
using attention::Query;

class TileBuilder {
public:
  TileBuilder(Kernel &kernel, const Mfma &mfma, int64_t waves, bool roundsToBf16)
      : kernel(kernel), function(kernel.function), b(kernel.b), emit(b), mfma(mfma),
        tile(kernel.tile(kernel.group())), roundsToBf16(roundsToBf16), threads(waves * waveLanes),
        bytes(function.keys.element().getIntOrFloatBitWidth() / 8), blockKeys(function.tiling.keys),
        slabs(ceilDiv(function.headSize * bytes, fragmentBytes)),
        valueSquares(ceilDiv(function.valueSize, squareSide)),
        squaresOfFragment(fragmentBytes / bytes / squareSide),
        quarter((emit.lane() / squareSide).as(b.getIndexType())) {
    int64_t ofWave = function.tiling.queries / waves;
    Int own = (emit.wave() * ofWave + (emit.lane() % squareSide).value).as(b.getIndexType());
    for (int64_t first = 0; first < ofWave; first += squareSide)
      queries.push_back(kernel.query(tile.batch, tile.firstQuery + own.value + first));
  }

  void build() {
    stage = addLds(emit, "_block",
                   blockKeys * (slabs * fragmentBytes + valueSquares * squareSide * bytes));
    loadQueries();
    size_t rows = queries.size();
    State start{Values(rows * valueSquares, zeroOf(b, sumType())),
                Values(rows, kernel.lowestPeak().get()), Values(rows, kernel.real(0).get()),
                fetch(tile.blocks.first)};
    store(unpack(emitFor(
        tile.blocks.first, tile.blocks.end, 1, pack(start),
        [&](Int block, ValueRange carried) { return pack(step(block, unpack(carried))); })));
  }

private:
  struct State {
    /// For each of the lane's queries, and each square of columns.
    Values sums;
    /// For each query. Its four lanes have the same peak, and each the total of its own keys.
    Values peaks, totals;
    /// The next block, on its way to LDS.
    Values fetched;
  };

  static Values pack(const State &state) {
    return joined({state.sums, state.peaks, state.totals, state.fetched});
  }
  State unpack(ValueRange carried) const {
    Pieces pieces(carried);
    size_t rows = queries.size();
    return {pieces.take(rows * valueSquares), pieces.take(rows), pieces.take(rows),
            carried.drop_front(rows * (valueSquares + 2))};
  }

  VectorType sumType() const { return VectorType::get(laneSums, b.getF32Type()); }
  Int wide(Int number) const { return number.as(b.getI64Type()); }
  Value pointerTo(const attention::Tensor &tensor, Int element) const {
    return emit.advance(kernel.pointer(tensor.buffer, globalSpace), element * bytes);
  }

  //===- Operands -----------------------------------------------------------------------------===//

  void loadQueries() {
    Type words = emit.bitsType(chunkBytes);
    int64_t chunk = chunkBytes / bytes;
    for (int64_t slab = 0; slab < slabs; ++slab) {
      Int column = quarter * chunk + slab * fragmentBytes / bytes;
      Values &chunks = queryChunks.emplace_back();
      for (const Query &query : queries) {
        Int offset =
            kernel.offsetOf(function.queries, query) + column.min(function.headSize - chunk).value;
        Value loaded =
            LLVM::LoadOp::create(b, words, pointerTo(function.queries, wide(offset)), chunkBytes);
        chunks.push_back(
            LLVM::SelectOp::create(b, column.below(function.headSize), loaded, zeroOf(b, words)));
      }
    }
  }

  /// A block's keys, in slabs of one fragment, and then its values.
  SmallVector<std::unique_ptr<Operand>> operandsOf(Int block) const {
    Int first = block * blockKeys;
    Int keysLeft = emit.number(kernel.keyCount().value) - emit.number(first.value).value;
    auto panelOf = [&](const attention::Tensor &tensor, int64_t skipped) {
      attention::Matrix matrix = kernel.matrixOf(tensor, tile.batch);
      Int row = wide(matrix.number) * wide(kernel.keyCount()).value + wide(first).value;
      Int start = row * wide(matrix.pitch).value + wide(matrix.firstColumn).value + skipped;
      return std::pair(pointerTo(tensor, start), emit.number(matrix.pitch.value) * bytes);
    };
    SmallVector<std::unique_ptr<Operand>> operands;
    int64_t depth = fragmentBytes / bytes, slabBytes = blockKeys * fragmentBytes;
    for (int64_t slab = 0; slab < slabs; ++slab) {
      auto [pointer, pitch] = panelOf(function.keys, slab * depth);
      Int columnsLeft = emit.number(function.headSize - slab * depth);
      operands.push_back(
          operandAlongK(emit, {pointer, pitch, keysLeft, columnsLeft, blockKeys, bytes, true},
                        {fragmentBytes, threads, slab * slabBytes}));
    }
    auto [pointer, pitch] = panelOf(function.values, 0);
    operands.push_back(operandAcrossK(emit,
                                      {pointer, pitch, emit.number(function.valueSize), keysLeft,
                                       valueSquares * squareSide, bytes},
                                      {blockKeys * bytes, threads, slabs * slabBytes}));
    return operands;
  }

  Values fetch(Int block) const {
    Values all;
    for (const auto &operand : operandsOf(block))
      llvm::append_range(all, operand->fetch(stage, emit.number(0)));
    return all;
  }

  //===- One block ----------------------------------------------------------------------------===//

  /// The key of a block that a row of a square stands for. The squares of one fragment take turns
  /// in fours, so that a lane's scores from them are neighbours.
  Int keyOf(int64_t square, Int quarterOfRow, auto place) const {
    return quarterOfRow * (laneSums * squaresOfFragment) + place +
           square % squaresOfFragment * laneSums;
  }
  int64_t firstSquareOf(int64_t square) const { return square - square % squaresOfFragment; }

  Int keyOfScore(Int block, int64_t index) const {
    int64_t square = index / laneSums;
    return block * blockKeys + keyOf(square, quarter, index % laneSums).value +
           firstSquareOf(square) * squareSide;
  }

  /// For each query, the lane's scores.
  Values scoresOf(Int block, ArrayRef<std::unique_ptr<Operand>> keys) const {
    int64_t squares = blockKeys / squareSide, each = squares * laneSums;
    Values products(queries.size() * squares, zeroOf(b, sumType()));
    Int row = emit.lane() % squareSide;
    for (auto [slab, chunks] : llvm::zip(keys, queryChunks)) {
      Values read;
      for (int64_t square = 0; square < squares; ++square)
        read.push_back(slab->read(stage, emit.number(0),
                                  keyOf(square, row / laneSums, (row % laneSums).value),
                                  firstSquareOf(square), 0));
      mfma.multiply(emit, chunks, read, products);
    }
    Values scores;
    for (int64_t i = 0; i < std::ssize(queries) * each; ++i)
      scores.push_back(
          kernel.score(vector::ExtractOp::create(b, products[i / laneSums], i % laneSums),
                       queries[i / each], keyOfScore(block, i % each)));
    if (!kernel.needsMasks())
      return scores;
    Value isPartial = (Number(b, kernel.isWhole(tile, block)) ^ 1).get();
    return emitUpdateIf(b, isPartial, scores, [&] {
      Values masked;
      for (auto [i, query] : llvm::enumerate(queries)) {
        attention::Range seen = kernel.keysSeen(tile, query);
        for (int64_t index = 0; index < each; ++index) {
          Int key = keyOfScore(block, index);
          Number isBeforeEnd(b, key.below(seen.end.value));
          Number isBeforeFirst(b, key.below(seen.first.value));
          Number score = select(isBeforeEnd, Number(b, scores[i * each + index]), -HUGE_VAL);
          masked.push_back(select(isBeforeFirst, -HUGE_VAL, score).get());
        }
      }
      return masked;
    });
  }

  /// The card's own, which gives 0 for what would be subnormal.
  Number exp2Of(Number x) const {
    return {b, LLVM::CallIntrinsicOp::create(b, b.getF32Type(), b.getStringAttr("llvm.amdgcn.exp2"),
                                             x.get())
                   .getResult(0)};
  }
  static Number larger(Number x, Number y) { return x.apply<LLVM::MaxNumOp>(y); }

  /// Over the four lanes of a query.
  Number gathered(Number value, function_ref<Number(Number, Number)> combine) const {
    for (int32_t distance : {squareSide, 2 * squareSide}) {
      auto other =
          gpu::ShuffleOp::create(b, value.bits().get(), distance, waveLanes, gpu::ShuffleMode::XOR);
      value = combine(value, Number(b, other.getShuffleResult()).asFloat(b.getF32Type()));
    }
    return value;
  }

  /// A NaN may turn into anything, since the total keeps it.
  Value chunkOf(ArrayRef<Number> weights) const {
    Type element = function.keys.element();
    Values bits;
    for (Number weight : weights)
      bits.push_back(
          element.isBF16() && !roundsToBf16
              ? ((weight.bits() + 0x8000) >> 16).to<arith::TruncIOp>(b.getI16Type()).get()
              : weight.to<arith::TruncFOp>(element).bits().get());
    auto type = VectorType::get(std::ssize(bits), bits[0].getType());
    return emit.bitcast(vector::FromElementsOp::create(b, type, bits), emit.bitsType(chunkBytes));
  }

  /// Raises a query's peak, and returns the weights of its scores.
  SmallVector<Number> weigh(State &state, size_t query, ArrayRef<Value> scores) const {
    SmallVector<Number> table =
        llvm::map_to_vector(scores, [&](Value score) { return Number(b, score); });
    Number old(b, state.peaks[query]);
    Number largest = std::accumulate(table.begin() + 1, table.end(), table.front(), larger);
    Number peak = larger(old, kernel.peakOf(gathered(largest, larger)));
    Number factor = exp2Of(kernel.gap(old, peak));
    for (Number &entry : table)
      entry = exp2Of(kernel.exponent(entry, peak));
    state.peaks[query] = peak.get();
    state.totals[query] = fma({b, state.totals[query]}, factor,
                              std::accumulate(table.begin() + 1, table.end(), table.front()))
                              .get();
    for (Value &sum : MutableArrayRef(state.sums).slice(query * valueSquares, valueSquares))
      sum = scaled(sum, factor);
    return table;
  }

  Value scaled(Value sums, Number factor) const {
    return arith::MulFOp::create(b, sums, vector::BroadcastOp::create(b, sumType(), factor.get()));
  }

  State step(Int block, State state) const {
    SmallVector<std::unique_ptr<Operand>> operands = operandsOf(block);
    amdgpu::LDSBarrierOp::create(b);
    Pieces fetched(state.fetched);
    for (const auto &operand : operands)
      operand->fill(stage, fetched.take(operand->loads()));
    state.fetched = fetch(block + 1);
    emit.pin();
    amdgpu::LDSBarrierOp::create(b);

    Values scores = scoresOf(block, ArrayRef(operands).drop_back());
    size_t each = scores.size() / queries.size(), chunk = chunkBytes / bytes;
    SmallVector<SmallVector<Number>> weights;
    for (size_t query = 0; query < queries.size(); ++query)
      weights.push_back(weigh(state, query, ArrayRef(scores).slice(query * each, each)));
    for (size_t fragment = 0; fragment < each / chunk; ++fragment) {
      Values chunks, columns;
      for (ArrayRef<Number> row : weights)
        chunks.push_back(chunkOf(row.slice(fragment * chunk, chunk)));
      for (int64_t square = 0; square < valueSquares; ++square)
        columns.push_back(operands.back()->read(stage, emit.number(0), emit.lane() % squareSide,
                                                square, fragment));
      mfma.multiply(emit, chunks, columns, state.sums);
    }
    return state;
  }

  void store(const State &state) const {
    for (auto [i, query] : llvm::enumerate(queries)) {
      Number total = gathered({b, state.totals[i]}, [](Number x, Number y) { return x + y; });
      Kernel::Result result =
          kernel.result(tile, query, {b, state.peaks[i]}, total, quarter.below(1));
      for (int64_t square = 0; square < valueSquares; ++square) {
        Int column = quarter * laneSums + square * squareSide;
        Value sums = scaled(state.sums[i * valueSquares + square], result.factor);
        emitIf(b, b.createOrFold<arith::AndIOp>(query.exists, column.below(function.valueSize)),
               [&] { kernel.store(sums, result.buffer, result.offset + column.value); });
      }
    }
  }

  Kernel &kernel;
  const Function &function;
  ImplicitLocOpBuilder &b;
  Emitter emit;
  const Mfma &mfma;
  attention::Tile tile;
  /// Whether the chip has an instruction for that.
  bool roundsToBf16;
  int64_t threads, bytes, blockKeys, slabs, valueSquares, squaresOfFragment;
  /// Which of a query's four lanes this is.
  Int quarter;
  /// The lane's, one in each square of the wave.
  SmallVector<Query> queries;
  /// For each slab, and each of those queries.
  SmallVector<Values> queryChunks;
  Value stage;
};

struct Attention : SimplePass<Attention, amdgpu::AMDGPUDialect, gpu::GPUDialect, LLVM::LLVMDialect,
                              math::MathDialect, memref::MemRefDialect, ROCDL::ROCDLDialect,
                              scf::SCFDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-amd-attention";
  static constexpr auto summary = "Make an attention function a kernel of MFMAs";
  Option<std::string> chip{*this, "chip", llvm::cl::desc("gfx942 or gfx950"),
                           llvm::cl::init("gfx942")};
  Option<int64_t> queries{*this, "queries", llvm::cl::desc("Of a workgroup"), llvm::cl::init(128)};
  Option<int64_t> keys{*this, "keys", llvm::cl::desc("Of a block"), llvm::cl::init(64)};
  Option<int64_t> splits{*this, "splits", llvm::cl::desc("Parts of the keys"), llvm::cl::init(1)};
  Option<int64_t> waves{*this, "waves", llvm::cl::desc("Of a workgroup"), llvm::cl::init(4)};

  LogicalResult lower(func::FuncOp host) {
    FailureOr<Function> function = Function::read(host, {queries, keys, splits});
    if (failed(function))
      return failure();
    Type element = function->keys.element();
    int64_t bytes = element.getIntOrFloatBitWidth() / 8;
    if ((bytes != 2 && !element.isF32()) || function->headSize % 8 != 0 ||
        function->valueSize % 8 != 0)
      return host.emitError("expected f16, bf16 or f32, in heads of a multiple of 8");
    if (waves < 1 || waves > 16 || queries % (waves * squareSide) != 0 ||
        !llvm::is_contained({64, 128, 256}, keys * bytes))
      return host.emitError("expected 1 to 16 'waves', a multiple of 16 'queries' for each, and "
                            "'keys' that make 64, 128 or 256 bytes");
    ImplicitLocOpBuilder atEnd = function->atEnd();
    Kernel kernel(*function, "", function->tileCount(atEnd), waves * waveLanes);
    TileBuilder(kernel, *Mfma::of(chip, element, fragmentBytes), waves, chip == "gfx950").build();
    attention::addJoiningKernel(*function, roundUp(function->valueSize, waveLanes));
    function->finish();
    return success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<func::FuncOp>(root, [&](func::FuncOp host) { return lower(host); });
  }
};

} // namespace

std::unique_ptr<Pass> createAttention() { return std::make_unique<Attention>(); }

} // namespace lh::amd
