// A convolution is the product of its input's windows and its filters. The input is taken with its
// channels last, and copied only if it lies otherwise.

#include "passes/views/Views.h"
#include "payload/operands/Factors.h"
#include "payload/operands/Tracer.h"
#include "payload/rewrite/Gathers.h"

namespace lh::payload {
namespace {

/// A tensor with zeros around it.
struct Padded {
  Value inner;
  SmallVector<int64_t> low;
};

/// Where a condition holds along each axis, if it is a conjunction of tests of one axis each.
bool findInside(Value condition, Tracer &tracer, Tracer::Frame &frame,
                SmallVector<llvm::BitVector> &inside) {
  if (auto both = condition.getDefiningOp<arith::AndIOp>())
    return findInside(both.getLhs(), tracer, frame, inside) &&
           findInside(both.getRhs(), tracer, frame, inside);
  std::optional<Separable> holds = tracer.trace(condition, frame).index;
  if (!holds || holds->isConstant())
    return holds && holds->constant != 0;
  const auto &[axis, values] = *holds->terms.begin();
  for (auto [i, value] : llvm::enumerate(values))
    if (holds->constant + value == 0)
      inside[axis].reset(i);
  return true;
}

/// Nothing unless the tensor is a gather that only pads another with zeros.
std::optional<Padded> paddingOf(ImplicitLocOpBuilder &b, Value tensor) {
  auto op = withoutViews(tensor).getDefiningOp<GenericOp>();
  if (!op || op.getNumResults() != 1 || !isElementwise(op) || op.hasDynamicShape())
    return std::nullopt;
  auto branch = op.getBody()->getTerminator()->getOperand(0).getDefiningOp<scf::IfOp>();
  if (!branch || branch.getNumResults() != 1 ||
      !matchPattern(branch.elseYield().getOperand(0), m_AnyZeroFloat()))
    return std::nullopt;
  auto extract = branch.thenYield().getOperand(0).getDefiningOp<tensor::ExtractOp>();
  if (!extract)
    return std::nullopt;

  ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
  Separable position;
  SmallVector<llvm::BitVector> inside;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    position = position * size + Separable::along(axis, size);
    inside.emplace_back(size, true);
  }
  Tracer tracer(op.getLoc());
  Tracer::Frame frame{op};
  if (!Tracer::spread(position, loopsOf(op.getIndexingMapsArray().back()), frame) ||
      !findInside(branch.getCondition(), tracer, frame, inside))
    return std::nullopt;

  Padded padded;
  SmallVector<int64_t> sizes;
  Separable expected;
  for (auto [axis, places] : llvm::enumerate(inside)) {
    int64_t low = places.find_first(), size = places.count();
    if (size == 0 || places.find_last() != low + size - 1)
      return std::nullopt;
    padded.low.push_back(low);
    sizes.push_back(size);
    expected = expected * size + Separable::along(axis, shape[axis]) + Separable{-low};
  }
  if (tracer.offsetOf(extract, frame) != expected ||
      extract.getTensor().getType().getNumElements() != llvm::product_of(sizes))
    return std::nullopt;
  padded.inner = createReshaped(b, withoutWidening(extract.getTensor()), sizes);
  return padded;
}

/// With zeros at the end of one dimension.
Value createLengthened(ImplicitLocOpBuilder &b, Value tensor, size_t dimension, int64_t size) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.getDimSize(dimension) == size)
    return tensor;
  SmallVector<OpFoldResult> low(type.getRank(), b.getIndexAttr(0)), high = low;
  high[dimension] = b.getIndexAttr(size - type.getDimSize(dimension));
  auto pad = tensor::PadOp::create(b, Type(), tensor, low, high, zeroOf(b, type.getElementType()));
  Value longer = createGather(b, pad);
  pad.erase();
  return longer;
}

/// Makes each window's taps along the last axis the channels of one pixel, with zeros up to
/// `width`. That axis then has a pixel for each window, and a single tap.
void joinLastTaps(ImplicitLocOpBuilder &b, Windows &windows, int64_t width) {
  Windows::Axis last = windows.axes.back();
  int64_t channels = windows.channels();
  auto type = cast<RankedTensorType>(windows.image.getType());
  SmallVector<int64_t> shape(type.getShape().drop_back(2));
  shape.append({last.windows, width});
  auto elementAt = [&](ValueRange indices) -> Value {
    Int window{&b, indices.end()[-2]}, column{&b, indices.back()};
    Int pixel = window * last.stride + (column / channels * last.dilation).value - last.padding;
    SmallVector<Value> source(indices.drop_back(2));
    source.append({pixel, column % channels});
    Value inside =
        arith::AndIOp::create(b, column.below(last.taps * channels), pixel.below(last.size));
    auto branch = scf::IfOp::create(b, type.getElementType(), inside, /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, tensor::ExtractOp::create(b, windows.image, source).getResult());
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, zeroOf(b, type.getElementType()));
    return branch.getResult(0);
  };
  windows.image = createFromIndices(b, getAsIndexOpFoldResult(b.getContext(), shape),
                                    type.getElementType(), elementAt);
  windows.axes.back() = {last.windows, last.windows, 1, 1, 1, 0};
}

/// Windows that tile the first axis, as the patches of a vision transformer do, can each have an
/// image of their own. That rids the axis of a stride too large for a gather in hardware.
void splitIntoBands(ImplicitLocOpBuilder &b, Windows &windows) {
  constexpr int64_t smallStride = 8;
  Windows::Axis &first = windows.axes.front();
  if (first.stride <= smallStride || first.padding != 0 ||
      first.size != first.windows * first.stride ||
      (first.taps - 1) * first.dilation >= first.stride)
    return;
  SmallVector<int64_t> shape(cast<ShapedType>(windows.image.getType()).getShape());
  shape[0] *= first.windows;
  shape[1] = first.stride;
  windows.image = createReshaped(b, windows.image, shape);
  first = {first.stride, 1, first.taps, 1, first.dilation, 0};
}

class Convolution {
public:
  explicit Convolution(const Factors &factors)
      : factors(factors), op(factors.op), b(op.getLoc(), op), trips(op.getStaticLoopRanges()),
        written(op.getIndexingMapsArray().back()) {}

  bool rewrite() {
    auto element = dyn_cast<BlockArgument>(factors.other);
    if (!element || op.hasDynamicShape() || op.getNumDpsInputs() != 2)
      return false;
    filters = op.getMatchingOpOperand(element);
    AffineMap read = op.getMatchingIndexingMap(factors.input);
    if (read.isProjectedPermutation() || filledValueOf(filters->get()) ||
        !isa<ShapedType>(filters->get().getType()) ||
        !op.getMatchingIndexingMap(filters).isProjectedPermutation() ||
        !llvm::all_of(read.getResults(), [&](AffineExpr index) { return addDimension(index); }) ||
        !sortLoops() || !findImage())
      return false;
    replace();
    return true;
  }

private:
  /// Of the image: its index is window * stride + tap * dilation. Either loop may be absent.
  struct Dimension {
    std::optional<unsigned> window, tap;
    int64_t stride = 1, dilation = 1;
    bool isPlain = false;
    int64_t size = 0, padding = 0;
  };

  bool addTerm(AffineExpr term, Dimension &dimension) const {
    auto binary = dyn_cast<AffineBinaryOpExpr>(term);
    if (binary && binary.getKind() == AffineExprKind::Add)
      return addTerm(binary.getLHS(), dimension) && addTerm(binary.getRHS(), dimension);
    auto factor = binary && binary.getKind() == AffineExprKind::Mul
                      ? dyn_cast<AffineConstantExpr>(binary.getRHS())
                      : nullptr;
    auto loop = dyn_cast<AffineDimExpr>(factor ? binary.getLHS() : term);
    if (!loop)
      return term == 0;
    bool isWindow = written.isFunctionOfDim(loop.getPosition());
    std::optional<unsigned> &role = isWindow ? dimension.window : dimension.tap;
    int64_t step = factor ? factor.getValue() : 1;
    if (role || step < 1)
      return false;
    role = loop.getPosition();
    (isWindow ? dimension.stride : dimension.dilation) = step;
    return true;
  }

  bool addDimension(AffineExpr index) {
    Dimension &dimension = dimensions.emplace_back();
    dimension.isPlain = isa<AffineDimExpr>(index);
    return addTerm(index, dimension);
  }

  /// The filters must have every tap and no window, and some loop of their own.
  bool sortLoops() {
    AffineMap map = op.getMatchingIndexingMap(filters);
    llvm::BitVector seen(trips.size());
    for (const Dimension &dimension : dimensions)
      for (std::optional<unsigned> loop : {dimension.window, dimension.tap}) {
        if (!loop)
          continue;
        if (seen[*loop] || map.isFunctionOfDim(*loop) != (loop == dimension.tap))
          return false;
        seen.set(*loop);
      }
    factors.n =
        llvm::filter_to_vector(loopsOf(written), [&](unsigned loop) { return !seen[loop]; });
    return !factors.n.empty() && seen.count() + factors.n.size() == trips.size() &&
           llvm::all_of(factors.n, [&](unsigned loop) { return map.isFunctionOfDim(loop); });
  }

  /// Sorts its dimensions into those of the images, the axes, and those of the channels.
  bool findImage() {
    image = factors.narrowInput();
    weights = withoutWidening(filters->get());
    std::optional<Padded> padded = paddingOf(b, image);
    if (padded)
      image = padded->inner;
    if (getElementTypeOrSelf(image) != getElementTypeOrSelf(weights))
      return false;
    for (auto [i, dimension] : llvm::enumerate(dimensions)) {
      dimension.size = cast<ShapedType>(image.getType()).getDimSize(i);
      dimension.padding = padded ? padded->low[i] : 0;
      bool isWhole = dimension.isPlain &&
                     dimension.size == trips[*(dimension.tap ? dimension.tap : dimension.window)];
      if (isWhole && dimension.tap)
        channels.push_back(i);
      else if (isWhole && axes.empty())
        images.push_back(i);
      else
        axes.push_back(i);
    }
    constexpr size_t mostAxes = 3;
    return !axes.empty() && axes.size() <= mostAxes;
  }

  int64_t sizeOf(ArrayRef<int64_t> some) const {
    return llvm::product_of(llvm::map_range(some, [&](int64_t i) { return dimensions[i].size; }));
  }

  /// Tensor cores load pixels of whole units of 16 bytes.
  int64_t channelsInUnit() const {
    int64_t bytes = getElementTypeOrSelf(image).getIntOrFloatBitWidth() / 8;
    return bytes < 4 ? 16 / bytes : 1;
  }

  /// A pixel of less than a unit, as of a colour image, is copied anyway and would fill a K step
  /// with zeros. So the copy puts the taps of the last axis side by side, if a step holds them.
  int64_t joinedTaps() const {
    constexpr int64_t unitsInStep = 8;
    std::optional<unsigned> tap = dimensions[axes.back()].tap;
    bool joins = tap && axes.size() > 1 && sizeOf(channels) < channelsInUnit() &&
                 trips[*tap] * sizeOf(channels) <= unitsInStep * channelsInUnit();
    return joins ? trips[*tap] : 1;
  }

  int64_t usedChannels() const { return joinedTaps() * sizeOf(channels); }
  int64_t storedChannels() const { return roundUp(usedChannels(), channelsInUnit()); }

  Windows createWindows() {
    Windows windows;
    SmallVector<int64_t> shape = {sizeOf(images)};
    for (int64_t i : axes) {
      const Dimension &along = dimensions[i];
      windows.axes.push_back({along.size, along.window ? trips[*along.window] : 1,
                              along.tap ? trips[*along.tap] : 1, along.stride, along.dilation,
                              along.padding});
      shape.push_back(along.size);
    }
    shape.push_back(sizeOf(channels));
    Value ordered =
        createTransposed(b, image, llvm::to_vector(llvm::concat<int64_t>(images, axes, channels)));
    windows.image = createReshaped(b, ordered, shape);
    if (joinedTaps() > 1)
      joinLastTaps(b, windows, storedChannels());
    else
      windows.image = createLengthened(b, windows.image, shape.size() - 1, storedChannels());
    splitIntoBands(b, windows);
    return windows;
  }

  /// With all of K as the loop `depth`. They stay where they are if K is their first or last part.
  Factors::Operand createFilters(ArrayRef<unsigned> taps, int64_t tapCount, unsigned depth) {
    SmallVector<unsigned> given = loopsOf(op.getMatchingIndexingMap(filters));
    bool depthFirst = llvm::is_contained(factors.n, given.back());
    SmallVector<unsigned> wanted(factors.n), loops(factors.n);
    wanted.insert(depthFirst ? wanted.begin() : wanted.end(), taps.begin(), taps.end());
    loops.insert(depthFirst ? loops.begin() : loops.end(), depth);
    Value ordered = createTransposed(b, weights, llvm::map_to_vector(wanted, [&](unsigned loop) {
                                       return int64_t(llvm::find(given, loop) - given.begin());
                                     }));
    SmallVector<int64_t> shape = factors.tripsOf(factors.n), byTap = shape;
    byTap.insert(depthFirst ? byTap.begin() : byTap.end(), {tapCount, usedChannels()});
    shape.insert(depthFirst ? shape.begin() : shape.end(), tapCount * storedChannels());
    Value longer = createLengthened(b, createReshaped(b, ordered, byTap),
                                    depthFirst ? 1 : byTap.size() - 1, storedChannels());
    return {createReshaped(b, longer, shape), loops};
  }

  void replace() {
    SmallVector<unsigned> taps;
    for (int64_t i : llvm::concat<int64_t>(images, axes, channels)) {
      if (dimensions[i].window)
        factors.m.push_back(*dimensions[i].window);
      if (dimensions[i].tap)
        taps.push_back(*dimensions[i].tap);
    }
    // A new loop takes the place of all that are reduced.
    unsigned depth = trips.size();
    factors.k = {depth};
    Windows windows = createWindows();
    SmallVector<int64_t> shape = factors.tripsOf(factors.m);
    shape.push_back(windows.taps() * windows.channels());
    // As a matrix first, since a cast between equal types would fold away.
    auto matrix = RankedTensorType::get({factors.sizeOf(factors.m), shape.back()},
                                        getElementTypeOrSelf(image));
    Factors::Operand left{createReshaped(b, windows.create(b, matrix), shape), factors.m};
    left.loops.push_back(depth);
    factors.replace(left, createFilters(taps, windows.taps(), depth));
  }

  Factors factors;
  GenericOp op;
  ImplicitLocOpBuilder b;
  SmallVector<int64_t> trips;
  AffineMap written;
  OpOperand *filters = nullptr;
  Value image, weights;
  SmallVector<Dimension> dimensions;
  SmallVector<int64_t> images, axes, channels;
};

} // namespace

bool exposeWindows(const Factors &factors) { return Convolution(factors).rewrite(); }

} // namespace lh::payload
