#include "targets/cpu/DotProducts.h"

#include "targets/cpu/NibbleWords.h"
#include "targets/cpu/Passes.h"

#include <numeric>

namespace lh::cpu {
namespace {

class DotBuilder {
public:
  DotBuilder(const Loader &loader, const Rows &left, const Rows &right, Int depth, int64_t step,
             Type sum)
      : loader(loader), b(loader.b), lanes(loader.lanes), left(left), right(right), depth(depth),
        type(VectorType::get(lanes, sum)), view(Quantized::behind(right.buffer)),
        height(std::ssize(left.starts)) {
    constexpr int64_t longestRun = 128;
    int64_t bits = getElementTypeOrSelf(right.buffer).getIntOrFloatBitWidth();
    trip = view ? std::gcd(longestRun, std::gcd(step, view->group()))
                : std::max(cacheLineBytes * 8 / bits, lanes);
    // A quarter of the registers is left for the operands, and more for decoding them.
    int64_t registers = lanes * sum.getIntOrFloatBitWidth() == 512 ? 32 : 16;
    int64_t room = view ? registers / 2 : registers * 3 / 4;
    width = llvm::bit_floor<uint64_t>(
        std::clamp<int64_t>(room / height, 1, std::min<int64_t>(lanes, view ? 4 : 8)));
    constexpr int64_t longestCopy = 128 << 10; // it lies on the stack
    if (view && view->bits == 4 && trip % (NibbleWords::registers * lanes) == 0 &&
        step * height <= longestCopy) {
      words.emplace(loader, *view);
      width = 1; // the masks take most of the registers
      reorderLeft(step);
    }
  }

  SmallVector<Value> run() {
    SmallVector<SmallVector<Value>> byRow(height);
    for (first = 0; first < std::ssize(right.starts); first += width)
      for (auto [i, sums] : llvm::enumerate(sumBlock()))
        byRow[i / width].push_back(sums);
    SmallVector<Value> pieces;
    for (ArrayRef<Value> row : byRow)
      for (; !row.empty(); row = row.drop_front(lanes))
        pieces.push_back(addLanes(llvm::to_vector(row.take_front(lanes))));
    return pieces;
  }

private:
  using Sums = SmallVector<Value>;

  SmallVector<Value> indicesOf(const Rows &rows, int64_t row, Int k) const {
    SmallVector<Value> indices = rows.starts[row];
    indices.back() = k + indices.back();
    return indices;
  }

  Sums loop(Int from, Int to, int64_t step, const Sums &start,
            function_ref<Sums(Int, const Sums &)> body) const {
    auto op = scf::ForOp::create(b, from, to, indexConstant(b, step), start);
    op.getBody()->clear(); // a loop without results comes with its yield
    b.setInsertionPointToStart(op.getBody());
    scf::YieldOp::create(b, body({&b, op.getInductionVar()}, Sums(op.getRegionIterArgs())));
    b.setInsertionPointAfter(op);
    return op.getResults();
  }

  Value placeInCopy(int64_t row, Int k) const {
    Int index = (k * height + row * lanes).as(b.getI64Type());
    return LLVM::GEPOp::create(b, copy.getType(), type.getElementType(), copy, ValueRange{index});
  }

  Value rowOfA(int64_t row, Int k, Value mask = nullptr) const {
    return widen(b, loader.row(left.buffer, indicesOf(left, row, k), lanes, mask),
                 type.getElementType());
  }

  /// Copies a to the stack, in the order in which `words` gives b.
  void reorderLeft(int64_t longest) {
    auto function = b.getBlock()->getParent()->getParentOfType<FunctionOpInterface>();
    auto entry = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), &function.front());
    copy = LLVM::AllocaOp::create(entry, b.getType<LLVM::LLVMPointerType>(), type,
                                  intConstant(entry, longest / lanes * height));
    loop(indexOf(b, 0), depth, NibbleWords::registers * lanes, {}, [&](Int k, const Sums &) {
      for (int64_t row = 0; row < height; ++row) {
        NibbleWords::Registers values;
        for (auto [i, value] : llvm::enumerate(values))
          value = rowOfA(row, k + int64_t(i) * lanes);
        for (auto [i, value] : llvm::enumerate(words->reordered(values)))
          LLVM::StoreOp::create(b, value, placeInCopy(row, k + int64_t(i) * lanes));
      }
      return Sums();
    });
  }

  /// Of `width` rows of b, by the row of a.
  Sums sumBlock() const {
    Sums sums(height * width, zeroOf(b, type));
    if (view)
      return loop(indexOf(b, 0), depth, trip, sums, [&](Int k, const Sums &earlier) {
        return words ? addRunOfWords(k, earlier) : addRun(k, earlier);
      });
    Int whole = depth / trip * trip;
    sums = loop(indexOf(b, 0), whole, trip, sums, [&](Int k, Sums own) {
      prefetch(right.buffer, k, 1);
      for (int64_t further = 0; further < trip; further += lanes)
        addStored(k + further, nullptr, own);
      return own;
    });
    return loop(whole, depth, lanes, sums, [&](Int k, Sums own) {
      Value mask = vector::CreateMaskOp::create(b, VectorType::get(lanes, b.getI1Type()),
                                                (depth - k.value).value);
      addStored(k, mask, own);
      return own;
    });
  }

  /// The same place in the next block of rows: the hardware finds such short runs too late.
  void prefetch(Value buffer, Int k, int64_t perElement) const {
    for (int64_t j = 0; j < width; ++j) {
      SmallVector<Value> indices = indicesOf(right, first + j, k);
      indices.end()[-2] = Int{&b, indices.end()[-2]} + width;
      indices.back() = Int{&b, indices.back()} / perElement;
      loader.prefetch(buffer, indices);
    }
  }

  void addProducts(Int k, Value mask, function_ref<Value(int64_t)> rowOfB, Sums &sums) const {
    auto factors =
        llvm::map_to_vector(llvm::seq(height), [&](int64_t i) { return rowOfA(i, k, mask); });
    for (int64_t j = 0; j < width; ++j) {
      Value other = rowOfB(j);
      for (int64_t i = 0; i < height; ++i)
        sums[i * width + j] = vector::FMAOp::create(b, factors[i], other, sums[i * width + j]);
    }
  }

  void addStored(Int k, Value mask, Sums &sums) const {
    addProducts(
        k, mask,
        [&](int64_t j) {
          return widen(b, loader.row(right.buffer, indicesOf(right, first + j, k), lanes, mask),
                       type.getElementType());
        },
        sums);
  }

  /// A run of weights with the same parameters. What multiplies all of it waits for its sums.
  Sums addRun(Int k, Sums sums) const {
    prefetch(view->codes, k, 8 / view->bits);
    auto rowOf = [&](int64_t j) { return Int{&b, right.starts[first + j].front()}; };
    Int start = k + right.starts[first].back();
    SmallVector<SmallVector<Value>> parameters;
    for (int64_t j = 0; j < width; ++j)
      parameters.push_back(loader.parameters(*view, rowOf(j), start));
    Value factors = view->weighsAsNumbered() ? loader.laneFactors(*view) : nullptr;
    bool isScaled = factors || view->scale;

    Sums partial = isScaled ? Sums(sums.size(), zeroOf(b, type)) : sums;
    for (int64_t further = 0; further < trip; further += lanes)
      addProducts(
          k + further, nullptr,
          [&](int64_t j) {
            return factors ? loader.magnifiedNumbers(*view, rowOf(j), start + further)
                           : loader.weights(*view, rowOf(j), start + further, parameters[j]);
          },
          partial);
    if (!isScaled)
      return partial;
    for (int64_t j = 0; j < width; ++j) {
      Value scale = view->scale ? view->scalesOf(b, parameters[j]) : nullptr;
      for (int64_t at = j; at < std::ssize(sums); at += width) {
        Value term = factors ? arith::MulFOp::create(b, partial[at], factors) : partial[at];
        sums[at] = addScaled(sums[at], term, scale);
      }
    }
    return sums;
  }

  /// The same for whole registers of codes. A single row of a has several sums, to hide their
  /// latency.
  Sums addRunOfWords(Int k, Sums sums) const {
    prefetch(view->codes, k, 2);
    Int row{&b, right.starts[first].front()}, start = k + right.starts[first].back();
    SmallVector<Value> parameters = loader.parameters(*view, row, start);
    int64_t chains = ceilDiv(lanes / 4, height);
    Sums partial(height * chains, zeroOf(b, type));
    for (int64_t further = 0; further < trip; further += NibbleWords::registers * lanes)
      for (auto [i, numbers] : llvm::enumerate(words->numbers(row, start + further))) {
        Value weights = view->weightsOf(b, numbers, parameters);
        for (int64_t of = 0; of < height; ++of) {
          Value factor =
              LLVM::LoadOp::create(b, type, placeInCopy(of, k + (further + int64_t(i) * lanes)));
          Value &sum = partial[i % chains * height + of];
          sum = vector::FMAOp::create(b, factor, weights, sum);
        }
      }
    for (int64_t at = std::ssize(partial) - 1; at >= height; --at)
      partial[at - height] = arith::AddFOp::create(b, partial[at - height], partial[at]);
    Value scale = view->scale ? view->scalesOf(b, parameters) : nullptr;
    for (auto [sum, term] : llvm::zip(sums, partial))
      sum = addScaled(sum, term, scale);
    return sums;
  }

  Value addScaled(Value sum, Value term, Value scale) const {
    return scale ? vector::FMAOp::create(b, term, scale, sum).getResult()
                 : arith::AddFOp::create(b, term, sum).getResult();
  }

  /// Lane j of the result is the sum of the lanes of register j.
  Value addLanes(SmallVector<Value> registers) const {
    for (int64_t block = lanes / 2; block > 0; block /= 2)
      for (int64_t j = 0; j < block; ++j) {
        auto [upper, lower] = swapBlocks(b, registers[j], registers[j + block], block);
        registers[j] = arith::AddFOp::create(b, upper, lower);
      }
    return registers.front();
  }

  const Loader &loader;
  ImplicitLocOpBuilder &b;
  int64_t lanes;
  const Rows &left, &right;
  Int depth;
  VectorType type;
  std::optional<Quantized> view;
  std::optional<NibbleWords> words;
  /// Of a, for those.
  Value copy;
  /// The rows of a and of b that one loop takes, and the elements along K in a trip of it.
  int64_t height, width, trip;
  /// The first row of b in that loop.
  int64_t first = 0;
};

} // namespace

SmallVector<Value> dotProducts(const Loader &loader, const Rows &a, const Rows &b, Int depth,
                               int64_t step, Type sum) {
  return DotBuilder(loader, a, b, depth, step, sum).run();
}

} // namespace lh::cpu
