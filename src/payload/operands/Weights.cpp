// Quantized weights are found by what they read and not by how they are spelt: one byte for every
// one or two k, and parameters that stay the same over a group of k.

#include "passes/Int.h"
#include "payload/operands/Codes.h"
#include "payload/operands/Factors.h"
#include "payload/operands/Tracer.h"

#include <list>

namespace lh::payload {
namespace {

/// The box that is traced: a row of the weights, and a byte of its codes.
enum Axis : unsigned { Row, Byte };

/// A shorter group would change within a register, or within a step of the tensor cores.
constexpr int64_t shortestGroup = 16;

class WeightFinder {
public:
  WeightFinder(Factors &factors, int64_t perByte)
      : factors(factors), b(factors.op.getLoc(), factors.op), perByte(perByte),
        rows(factors.sizeOf(factors.n)), depth(factors.sizeOf(factors.k)), bytes(depth / perByte) {}

  bool rewrite() {
    if (depth % perByte != 0 || bytes < 2 || rows < 2 ||
        !llvm::all_of(llvm::seq(perByte), [&](int64_t place) { return trace(place); }))
      return false;
    Value input = factors.narrowInput();
    Type type = getElementTypeOrSelf(input);
    std::optional<Decoding> decoding =
        decode(weights, type, factors.op->getParentOfType<ModuleOp>());
    if (!decoding)
      return false;

    Quantized &view = decoding->view;
    view.codes = createCodes(decoding->highFirst);
    for (const Tracer::Load &load : parameters)
      view.parameters.push_back(createParameter(load));
    auto loops = llvm::to_vector(llvm::concat<unsigned>(factors.n, factors.k));
    Value matrix = view.create(b, RankedTensorType::get({rows, depth}, type));
    factors.replace({input, loopsOf(factors.op.getMatchingIndexingMap(factors.input))},
                    {createReshaped(b, matrix, factors.tripsOf(loops)), loops});
    return true;
  }

private:
  Separable row() const { return Separable::along(Row, rows); }
  Separable byte() const { return Separable::along(Byte, bytes); }
  static int64_t elementsOf(Value tensor) {
    auto type = cast<ShapedType>(tensor.getType());
    return type.hasStaticShape() ? type.getNumElements() : 0;
  }

  bool liesAlongK(const Tracer::Load &load) const { return load.offset == row() * bytes + byte(); }
  bool holdsCodes(const Tracer::Load &load) const {
    return getElementTypeOrSelf(load.tensor).isInteger(8) &&
           elementsOf(load.tensor) == rows * bytes &&
           (liesAlongK(load) || load.offset == byte() * rows + row());
  }

  /// The bytes of codes over which it stays the same.
  int64_t runOf(const Tracer::Load &load) const {
    int64_t run = 1;
    while (run < bytes && load.offset.at(Byte, run) == 0)
      ++run;
    return run;
  }
  int64_t groupStrideOf(const Tracer::Load &load) const {
    return runOf(load) < bytes ? load.offset.at(Byte, runOf(load)) : 0;
  }

  bool isParameter(const Tracer::Load &load) const {
    int64_t run = runOf(load);
    Type type = getElementTypeOrSelf(load.tensor);
    return (type.isF32() || type.isF16() || type.isBF16() || type.isInteger(8)) &&
           elementsOf(load.tensor) > 0 && bytes % run == 0 &&
           (run == bytes || run * perByte % shortestGroup == 0) &&
           load.offset == row() * load.offset.at(Row, 1) +
                              *byte().quotient(run) * groupStrideOf(load) +
                              Separable{load.offset.constant};
  }

  /// At the k that have this place in their byte. Every place must read the same.
  bool trace(int64_t place) {
    Tracer &tracer = tracers.emplace_back(b.getLoc());
    Tracer::Frame frame{factors.op};
    if (!Tracer::spread(row(), factors.n, frame) ||
        !Tracer::spread(byte() * perByte + Separable{place}, factors.k, frame))
      return false;
    TracedWeight &traced =
        weights.emplace_back(TracedWeight{tracer.trace(factors.other, frame).data});
    if (!traced.weight)
      return false;

    SmallVector<Tracer::Load> read;
    for (BlockArgument element : leavesOf(traced.weight)) {
      const Tracer::Load &load = tracer.loads[element.getArgNumber()];
      if (!traced.byte && holdsCodes(load) && (place == 0 || load == codes)) {
        traced.byte = element;
        codes = load;
      } else {
        traced.parameters.push_back(element);
        read.push_back(load);
      }
    }
    if (place == 0)
      parameters = read;
    return traced.byte && read == parameters &&
           llvm::all_of(read, [&](const Tracer::Load &load) { return isParameter(load); });
  }

  static SetVector<BlockArgument> leavesOf(Value root) {
    SetVector<Value> reached;
    reached.insert(root);
    for (size_t i = 0; i < reached.size(); ++i)
      if (Operation *op = reached[i].getDefiningOp())
        reached.insert_range(op->getOperands());
    SetVector<BlockArgument> leaves;
    for (BlockArgument element : root.getParentBlock()->getArguments())
      if (reached.contains(element))
        leaves.insert(element);
    return leaves;
  }

  /// Codes that lie otherwise than a view takes them are copied, and stay as small.
  Value createCodes(bool highFirst) {
    Value matrix =
        liesAlongK(codes)
            ? createReshaped(b, codes.tensor, {rows, bytes})
            : createTransposed(b, createReshaped(b, codes.tensor, {bytes, rows}), {1, 0});
    if (!highFirst)
      return matrix;
    return createElementwise(b, matrix, b.getI8Type(), [&](ValueRange elements) -> Value {
      Int both{&b, elements[0]};
      return both.with<arith::ShLIOp>(4).with<arith::OrIOp>(both.with<arith::ShRUIOp>(4).value);
    });
  }

  Value createParameter(const Tracer::Load &load) {
    int64_t groups = bytes / runOf(load), rowStride = load.offset.at(Row, 1);
    if (elementsOf(load.tensor) == rows * groups && rowStride == groups &&
        groupStrideOf(load) == (groups > 1) && load.offset.constant == 0)
      return createReshaped(b, load.tensor, {rows, groups});
    Value flat = createReshaped(b, load.tensor, {elementsOf(load.tensor)});
    return createFromIndices(
        b, getAsIndexOpFoldResult(b.getContext(), {rows, groups}), getElementTypeOrSelf(flat),
        [&](ValueRange at) -> Value {
          Int offset = Int{&b, at[0]} * rowStride + (Int{&b, at[1]} * groupStrideOf(load)).value;
          return tensor::ExtractOp::create(b, flat, (offset + load.offset.constant).value);
        });
  }

  Factors &factors;
  ImplicitLocOpBuilder b;
  int64_t perByte, rows, depth, bytes;
  std::list<Tracer> tracers;
  SmallVector<TracedWeight> weights;
  Tracer::Load codes;
  SmallVector<Tracer::Load> parameters;
};

/// Whether any byte goes into the factor. Most products have none, and need not be traced.
bool readsBytes(Value value, DenseSet<Value> &seen) {
  if (!seen.insert(value).second)
    return false;
  if (getElementTypeOrSelf(value).isInteger(8))
    return true;
  SmallVector<Value> sources;
  if (auto op = dyn_cast<GenericOp>(value.getParentBlock()->getParentOp());
      op && isa<BlockArgument>(value))
    sources.push_back(op.getMatchingOpOperand(cast<BlockArgument>(value))->get());
  Operation *source = value.getDefiningOp();
  if (auto generic = dyn_cast_or_null<GenericOp>(source);
      source && (!generic || isElementwise(generic)))
    source->walk([&](Operation *inner) { llvm::append_range(sources, inner->getOperands()); });
  return llvm::any_of(sources, [&](Value each) { return readsBytes(each, seen); });
}

} // namespace

bool exposeCodes(Factors factors) {
  constexpr int64_t longestSide = 1 << 22;
  DenseSet<Value> seen;
  if (!factors.op.getRegionOutputArgs()[0].getType().isF32() ||
      getElementTypeOrSelf(factors.narrowInput()).getIntOrFloatBitWidth() < 16 ||
      !readsBytes(factors.other, seen) || !factors.findLoops() ||
      std::max(factors.sizeOf(factors.n), factors.sizeOf(factors.k)) > longestSide)
    return false;
  // Pairs first: their unpacked bytes would pass for codes too.
  return WeightFinder(factors, 2).rewrite() || WeightFinder(factors, 1).rewrite();
}

} // namespace lh::payload
