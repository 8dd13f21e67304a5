// Attention for any GPU, without a matrix engine: for the types and heads that those do not take.
// A team of work-items has one query. Each member keeps some of its columns, and of its sums.

#include "passes/attention/Teams.h"

#include "passes/attention/Kernel.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::attention {
namespace {

class TeamBuilder {
public:
  TeamBuilder(Kernel &kernel, int64_t team, int64_t subgroup)
      : kernel(kernel), function(kernel.function), b(kernel.b), team(team), subgroup(subgroup),
        member(kernel.item() % team), tile(kernel.tile(kernel.group())),
        query(kernel.query(tile.batch, tile.firstQuery + (kernel.item() / team).value)) {}

  void build() {
    ownQuery =
        share(function.queries.buffer, kernel.offsetOf(function.queries, query), function.headSize);
    Values start = {kernel.lowestPeak().get(), kernel.real(0).get()};
    start.append(chunksOf(function.valueSize).size() * chunkOf(function.valueSize), start.back());
    store(emitFor(tile.blocks.first, tile.blocks.end, 1, start,
                  [&](Int block, ValueRange state) { return step(block, state); }));
  }

private:
  /// The neighbouring columns that a member loads at once.
  int64_t chunkOf(int64_t columns) const {
    return powerOfTwoIn(columns, columns >= 4 * team ? 4 : 1);
  }

  /// The first column of each of this member's chunks. The last may lie past the end of the head.
  SmallVector<Int> chunksOf(int64_t columns) const {
    SmallVector<Int> firsts;
    for (int64_t first = 0; first < columns; first += team * chunkOf(columns))
      firsts.push_back(member * chunkOf(columns) + first);
    return firsts;
  }

  Value isInside(size_t chunk, Int first, int64_t columns) {
    bool allAre = int64_t(chunk + 1) * team * chunkOf(columns) <= columns;
    return allAre ? intConstant(b, 1, 1) : first.below(columns);
  }

  /// This member's elements of a head, in f32, with zeros past its end.
  SmallVector<Number> share(Value buffer, Int start, int64_t columns) {
    int64_t width = chunkOf(columns);
    SmallVector<Number> elements;
    for (auto [chunk, first] : llvm::enumerate(chunksOf(columns))) {
      Value inside = isInside(chunk, first, columns);
      Int offset = start + b.createOrFold<arith::SelectOp>(inside, first, kernel.index(0));
      Value loaded =
          width == 1
              ? kernel.load(buffer, offset)
              : vector::LoadOp::create(b, VectorType::get(width, getElementTypeOrSelf(buffer)),
                                       kernel.flat(buffer), offset.value);
      for (int64_t i = 0; i < width; ++i) {
        Number element(b, width == 1 ? loaded : vector::ExtractOp::create(b, loaded, i));
        elements.push_back(select({b, inside}, element.to<arith::ExtFOp>(b.getF32Type()), 0));
      }
    }
    return elements;
  }

  /// A key past the end repeats the last.
  SmallVector<Number> shareOfKey(const Tensor &tensor, Int key, int64_t columns) {
    Int row = key.min((kernel.keyCount() - 1).value);
    Int start = kernel.offsetOf(tensor, query) +
                (row * kernel.matrixOf(tensor, tile.batch).pitch.value).value;
    return share(tensor.buffer, start, columns);
  }

  Number scoreOf(Int key, const Range &seen) {
    Number product = kernel.real(0);
    for (auto [x, y] : llvm::zip(ownQuery, shareOfKey(function.keys, key, function.headSize)))
      product = fma(x, y, product);
    for (int64_t distance = 1; distance < team; distance *= 2) {
      auto other = gpu::ShuffleOp::create(b, product.bits().get(), distance, subgroup,
                                          gpu::ShuffleMode::XOR);
      product = product + Number(b, other.getShuffleResult()).asFloat(b.getF32Type());
    }
    Number score(b, kernel.score(product.get(), query, key));
    if (!kernel.needsMasks())
      return score;
    score = select({b, key.below(seen.end.value)}, score, -HUGE_VAL);
    return select({b, key.below(seen.first.value)}, -HUGE_VAL, score);
  }

  /// `old` has the peak, the total and then the sums.
  Values step(Int block, ValueRange old) {
    Int first = block * function.tiling.keys;
    Range seen = kernel.keysSeen(tile, query);
    Number oldPeak(b, old[0]), peak = oldPeak;
    SmallVector<Number> scores;
    for (int64_t key = 0; key < function.tiling.keys; ++key) {
      scores.push_back(scoreOf(first + key, seen));
      peak = atLeast(peak, kernel.peakOf(scores.back()));
    }

    Number factor = kernel.gap(oldPeak, peak).apply<math::Exp2Op>();
    Number total = Number(b, old[1]) * factor;
    auto sums =
        llvm::map_to_vector(old.drop_front(2), [&](Value sum) { return Number(b, sum) * factor; });
    for (auto [key, score] : llvm::enumerate(scores)) {
      Number weight = kernel.exponent(score, peak).apply<math::Exp2Op>();
      total = total + weight;
      for (auto [sum, value] :
           llvm::zip(sums, shareOfKey(function.values, first + int64_t(key), function.valueSize)))
        sum = fma(weight, value, sum);
    }
    return joined({{peak.get(), total.get()},
                   llvm::map_to_vector(sums, [](Number sum) { return sum.get(); })});
  }

  void store(ValueRange state) {
    Kernel::Result result =
        kernel.result(tile, query, {b, state[0]}, {b, state[1]}, member.below(1));
    Pieces sums(state.drop_front(2));
    for (auto [chunk, first] : llvm::enumerate(chunksOf(function.valueSize))) {
      Value stores =
          b.createOrFold<arith::AndIOp>(query.exists, isInside(chunk, first, function.valueSize));
      emitIf(b, stores, [&] {
        for (auto [i, sum] : llvm::enumerate(sums.take(chunkOf(function.valueSize))))
          kernel.store((Number(b, sum) * result.factor).get(), result.buffer,
                       result.offset + first.value + int64_t(i));
      });
    }
  }

  Kernel &kernel;
  const Function &function;
  ImplicitLocOpBuilder &b;
  int64_t team, subgroup;
  Int member;
  Tile tile;
  Query query;
  SmallVector<Number> ownQuery;
};

struct Teams : SimplePass<Teams, gpu::GPUDialect, math::MathDialect, memref::MemRefDialect,
                          scf::SCFDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-attention-teams";
  static constexpr auto summary = "Make an attention function a GPU kernel of plain arithmetic";
  Option<int64_t> queries{*this, "queries", llvm::cl::desc("Of a workgroup"), llvm::cl::init(32)};
  Option<int64_t> keys{*this, "keys", llvm::cl::desc("Of a block"), llvm::cl::init(4)};
  Option<int64_t> splits{*this, "splits", llvm::cl::desc("Parts of the keys"), llvm::cl::init(1)};
  Option<int64_t> team{*this, "team", llvm::cl::desc("Work-items of a query"), llvm::cl::init(4)};
  Option<int64_t> subgroup{*this, "subgroup", llvm::cl::desc("Its work-items"), llvm::cl::init(16)};

  LogicalResult lower(func::FuncOp host) {
    if (!llvm::isPowerOf2_64(team) || team > subgroup || queries * team % subgroup != 0)
      return host.emitError("expected a 'team' that is a power of two within a 'subgroup', and "
                            "'queries' whose teams fill whole subgroups");
    FailureOr<Function> function = Function::read(host, {queries, keys, splits});
    if (failed(function))
      return failure();
    ImplicitLocOpBuilder atEnd = function->atEnd();
    Kernel kernel(*function, "", function->tileCount(atEnd), queries * team);
    TeamBuilder(kernel, team, subgroup).build();
    addJoiningKernel(*function, subgroup);
    function->finish();
    return success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<func::FuncOp>(root, [&](func::FuncOp host) { return lower(host); });
  }
};

} // namespace

std::unique_ptr<Pass> createTeams() { return std::make_unique<Teams>(); }

} // namespace lh::attention
