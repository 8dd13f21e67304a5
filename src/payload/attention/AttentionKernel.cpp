// The five ops of an attention kernel, in the form that passes/attention/Function.h reads.

#include "passes/attention/Function.h"
#include "payload/attention/Attention.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

namespace lh::payload {
namespace {

using Size = Shapes::Size;

class AttentionBuilder {
public:
  AttentionBuilder(const Group &group, const Attention &attention, Shapes &shapes,
                   BufferNames bufferOf)
      : standIn(group.standIn), attention(attention), shapes(shapes),
        function(group, "attention", shapes, bufferOf), b(function.b) {}

  Kernel build() {
    View queries = input(Attention::Queries), keys = keysOrValues(Attention::Keys),
         values = keysOrValues(Attention::Values);
    SmallVector<View> ofScore;
    for (unsigned i = Attention::FirstOfScore; i < standIn->getNumOperands(); ++i)
      ofScore.push_back(input(i));

    Position all = llvm::to_vector(llvm::seq(attention.columnLoop()));
    Value products = multiply(queries, keys, all, attention.sizes, attention.columnLoop());
    GenericOp scores = score({products, all}, ofScore);
    auto softmax = linalg::SoftmaxOp::create(b, products.getType(), scores.getResult(0),
                                             function.empty(attention.sizes, b.getF32Type()),
                                             attention.keyLoop());
    if (attention.zeroIfHidden)
      softmax->setAttr(lh::attention::zeroIfHiddenAttribute, b.getUnitAttr());
    SmallVector<Size> shape = shapeOf(Attention::Out);
    Value sums = multiply({softmax->getResult(0), all}, values, attention.positions[Attention::Out],
                          shape, attention.keyLoop());
    Value empty = function.empty(shape, getElementTypeOrSelf(standIn->getResult(0)));
    function.addOutput(standIn->getResult(0), linalg::CopyOp::create(b, sums, empty).getResult(0),
                       shape);

    Json ofScores = describeScores(scores);
    Kernel kernel = function.finish();
    describe(kernel);
    kernel.traits.update(ofScores);
    return kernel;
  }

private:
  struct View {
    Value tensor;
    Position position;
  };

  SmallVector<Size> shapeOf(unsigned operand) const {
    bool hasValues = operand == Attention::Values || operand == Attention::Out;
    Size columns = shapes.number(hasValues ? attention.valueSize : attention.headSize);
    return llvm::map_to_vector(attention.positions[operand], [&](int loop) {
      return loop == attention.columnLoop() ? columns : attention.sizes[loop];
    });
  }

  View input(unsigned operand) {
    Value stored = standIn->getOperand(operand);
    if (attention.positions[operand].empty())
      return {function.addInput(stored, shapes.number(1)), {noLoop}};
    return {function.addInput(stored, shapeOf(operand)), attention.positions[operand]};
  }

  /// The argument is a stack of matrices with a row for each key, as block loads take it.
  View keysOrValues(unsigned operand) {
    Position position = attention.positions[operand];
    SmallVector<Size> shape = shapeOf(operand);
    if (position.front() == attention.keyLoop()) {
      position.insert(position.begin(), noLoop);
      shape.insert(shape.begin(), shapes.number(1));
    }
    int64_t key = llvm::find(position, attention.keyLoop()) - position.begin();
    Value stack = function.addInput(standIn->getOperand(operand),
                                    {shapes.product(ArrayRef(shape).take_front(key)), shape[key],
                                     shapes.product(ArrayRef(shape).drop_front(key + 1))});
    if (shape.size() == 3)
      return {stack, position};
    SmallVector<ReassociationIndices> groups = {
        llvm::to_vector<2>(llvm::seq(key)),
        {key},
        llvm::to_vector<2>(llvm::seq<int64_t>(key + 1, std::ssize(shape)))};
    auto type = RankedTensorType::get(llvm::map_to_vector(shape, Shapes::inType),
                                      getElementTypeOrSelf(stack));
    auto sizes = llvm::map_to_vector(shape, [&](Size size) { return function.size(size); });
    return {tensor::ExpandShapeOp::create(b, type, stack, groups, sizes), position};
  }

  AffineMap mapOf(const Position &position, int loops) {
    auto indices = llvm::map_to_vector(position, [&](int loop) {
      return loop == noLoop ? b.getAffineConstantExpr(0) : b.getAffineDimExpr(loop);
    });
    return AffineMap::get(loops, 0, indices, b.getContext());
  }

  Value multiply(const View &x, const View &y, const Position &result, ArrayRef<Size> shape,
                 int reduced) {
    int loops = attention.columnLoop() + 1;
    SmallVector<utils::IteratorType> iterators(loops, utils::IteratorType::parallel);
    iterators[reduced] = utils::IteratorType::reduction;
    Type f32 = b.getF32Type();
    Value zeros =
        linalg::FillOp::create(b, zeroOf(b, f32), function.empty(shape, f32)).getResult(0);
    SmallVector<AffineMap> maps = {mapOf(x.position, loops), mapOf(y.position, loops),
                                   mapOf(result, loops)};
    auto addProduct = [&](OpBuilder &inner, Location place, ValueRange elements) {
      ImplicitLocOpBuilder body(place, inner);
      auto wide = [&](int i) { return convertScalarToDtype(body, place, elements[i], f32, false); };
      Value first = wide(0), product = arith::MulFOp::create(body, first, wide(1));
      linalg::YieldOp::create(body, arith::AddFOp::create(body, elements[2], product).getResult());
    };
    return GenericOp::create(b, zeros.getType(), ValueRange{x.tensor, y.tensor}, zeros, maps,
                             iterators, addProduct)
        .getResult(0);
  }

  GenericOp score(const View &products, ArrayRef<View> others) {
    int loops = attention.columnLoop();
    SmallVector<Value> inputs = {products.tensor};
    SmallVector<AffineMap> maps = {mapOf(products.position, loops)};
    for (const View &other : others) {
      inputs.push_back(other.tensor);
      maps.push_back(mapOf(other.position, loops));
    }
    maps.push_back(b.getMultiDimIdentityMap(loops));
    auto copyScore = [&](OpBuilder &body, Location place, ValueRange elements) {
      SmallVector<Value> arguments = {elements[0]};
      for (int loop = 0; loop < loops; ++loop)
        arguments.push_back(linalg::IndexOp::create(body, place, loop));
      size_t next = 1;
      for (Size size : attention.arguments)
        arguments.push_back(size ? getValueOrCreateConstantIndexOp(body, place, function.size(size))
                                 : elements[next++]);
      IRMapping mapping;
      mapping.map(attention.score->getArguments(), arguments);
      for (Operation &op : *attention.score)
        body.clone(op, mapping);
    };
    Value empty = function.empty(attention.sizes, b.getF32Type());
    return GenericOp::create(b, empty.getType(), inputs, empty, maps,
                             SmallVector(loops, utils::IteratorType::parallel), copyScore);
  }

  bool isShared(int loop) const {
    return !llvm::is_contained(attention.positions[Attention::Keys], loop) &&
           !llvm::is_contained(attention.positions[Attention::Values], loop);
  }

  Json describeScores(GenericOp op) const {
    SmallVector<unsigned> shared;
    for (int loop = 0; loop < attention.keyLoop(); ++loop)
      if (isShared(loop))
        shared.push_back(loop);
    lh::attention::Scores scores(op, shared);
    return {{"skips", scores.hasLimits()}, {"plain", scores.isPlain()}};
  }

  void describe(Kernel &kernel) const {
    Size batch = shapes.number(1), queries = shapes.number(1), keys = attention.sizes.back();
    for (int loop = 0; loop < attention.keyLoop(); ++loop) {
      Size &size = isShared(loop) ? queries : batch;
      size = size * attention.sizes[loop];
    }
    kernel.kind = "attention";
    kernel.sizes = {{"batch", shapes.toJson(batch)},
                    {"queries", shapes.toJson(queries)},
                    {"keys", shapes.toJson(keys)},
                    {"head_dim", attention.headSize},
                    {"value_dim", attention.valueSize}};
    kernel.weight = 2 * shapes.typical(batch * queries * keys) *
                    static_cast<double>(attention.headSize + attention.valueSize);

    bool large = false;
    for (unsigned operand = 0; operand < attention.positions.size(); ++operand) {
      int64_t elements = Shapes::inType(shapes.product(shapeOf(operand)));
      large |= ShapedType::isDynamic(elements) || elements >= INT32_MAX / 2;
    }
    auto usual = [&](Size size) { return static_cast<int64_t>(shapes.typical(size)); };
    Type element = getElementTypeOrSelf(standIn->getOperand(Attention::Queries));
    kernel.traits = {{"batch", usualBatch(batch)},
                     {"queries", usual(queries)},
                     {"keys", usual(keys)},
                     {"keys_are_static", isa<AffineConstantExpr>(keys)},
                     {"head_dim", attention.headSize},
                     {"value_dim", attention.valueSize},
                     {"element_bytes", element.getIntOrFloatBitWidth() / 8},
                     {"large", large}};
  }

  /// A dynamic batch may well be one sequence, and defaults should fill the device then too.
  int64_t usualBatch(Size batch) const {
    Size least = batch;
    batch.walk([&](AffineExpr part) {
      if (isa<AffineSymbolExpr>(part))
        least = least.replace(part, shapes.number(1));
    });
    return std::max<int64_t>(Shapes::inType(least), 1);
  }

  Operation *standIn;
  const Attention &attention;
  Shapes &shapes;
  KernelFunction function;
  ImplicitLocOpBuilder &b;
};

} // namespace

Kernel buildAttention(const Group &group, ArrayRef<Attention> found, Shapes &shapes,
                      BufferNames bufferOf) {
  int64_t number = group.standIn->getAttrOfType<IntegerAttr>(attentionNumber).getInt();
  return AttentionBuilder(group, found[number], shapes, bufferOf).build();
}

} // namespace lh::payload
