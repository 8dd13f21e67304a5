#include "payload/kernels/KernelFunction.h"
#include "payload/kernels/LoopOrder.h"

namespace lh::payload {
namespace {

class LoopKernelBuilder {
public:
  LoopKernelBuilder(const Group &group, Shapes &shapes, BufferNames bufferOf)
      : group(group), shapes(shapes), order(group, shapes),
        function(group, "kernel", shapes, bufferOf), b(function.b), loopOf(group.sizes.size()) {
    for (auto [loop, dimensions] : llvm::enumerate(order.loops))
      for (unsigned dimension : dimensions)
        loopOf[dimension] = b.getAffineDimExpr(loop);
  }

  Kernel build() {
    for (const Group::Member &member : group.members)
      add(member);
    for (Value output : group.outputs)
      function.addOutput(output, computed[output].first, computed[output].second);

    Kernel kernel = function.finish();
    kernel.kind = group.reduced.empty() || !group.streams || group.product ? "generic" : "rows";
    ArrayRef<Shapes::Size> sizes = order.sizes;
    kernel.sizes = {{"rows", shapes.toJson(shapes.product(sizes.take_front(order.rowLoops)))},
                    {"columns", shapes.toJson(shapes.product(sizes.drop_front(order.rowLoops)))}};
    kernel.traits = order.traits;
    kernel.weight = shapes.typical(shapes.product(sizes)) *
                    std::max(order.traits["operations"].get<double>(), 1.0);
    return kernel;
  }

private:
  struct View {
    AffineMap map;
    SmallVector<Shapes::Size> shape;
  };

  /// An operand as the kernel's first `count` loops index it.
  View viewOf(const Group::Member &member, OpOperand &operand, unsigned count) const {
    SmallVector<AffineExpr> indices;
    SmallVector<Shapes::Size> shape;
    AffineMap map = member.mapOf(operand, group.sizes.size());
    for (auto [i, index] : llvm::enumerate(map.getResults())) {
      AffineExpr inLoops = index.replaceDims(loopOf);
      auto dimension = dyn_cast<AffineDimExpr>(index);
      unsigned loop = dimension ? cast<AffineDimExpr>(inLoops).getPosition() : 0;
      if (dimension && order.loops[loop].front() != dimension.getPosition())
        continue;
      indices.push_back(inLoops);
      shape.push_back(dimension ? order.sizes[loop] : shapes.dimension(operand.get(), i));
    }
    return {AffineMap::get(count, 0, indices, b.getContext()), shape};
  }

  Value valueOf(GenericOp op, OpOperand &operand, ArrayRef<Shapes::Size> shape) {
    Value tensor = operand.get();
    if (needsElementsOf(op, operand))
      return group.computes(tensor) ? computed[tensor].first : function.input(tensor, shape);
    Value empty = function.empty(shape, getElementTypeOrSelf(tensor));
    if (!op.payloadUsesValueFromOperand(&operand))
      return empty;
    Value constant = arith::ConstantOp::create(b, filledValueOf(tensor));
    return linalg::FillOp::create(b, constant, empty).getResult(0);
  }

  void add(const Group::Member &member) {
    GenericOp op = member.op;
    unsigned count =
        member.dimensions.size() == group.sizes.size() ? order.loops.size() : order.rowLoops;
    SmallVector<utils::IteratorType> iterators(count, utils::IteratorType::parallel);
    if (!isElementwise(op))
      std::fill(iterators.begin() + order.rowLoops, iterators.end(),
                utils::IteratorType::reduction);

    SmallVector<View> views;
    SmallVector<Value> operands;
    for (OpOperand &operand : op->getOpOperands()) {
      views.push_back(viewOf(member, operand, count));
      operands.push_back(valueOf(op, operand, views.back().shape));
    }
    ValueRange inputs = ValueRange(operands).take_front(op.getNumDpsInputs()),
               inits = ValueRange(operands).drop_front(op.getNumDpsInputs());
    auto copy = GenericOp::create(
        b, inits.getTypes(), inputs, inits,
        llvm::map_to_vector(views, [](const View &view) { return view.map; }), iterators,
        [&](OpBuilder &body, Location place, ValueRange elements) {
          IRMapping mapping;
          mapping.map(op.getBody()->getArguments(), elements);
          for (linalg::IndexOp index : op.getBody()->getOps<linalg::IndexOp>()) {
            auto loop = cast<AffineDimExpr>(loopOf[member.dimensions[index.getDim()]]);
            mapping.map(index.getResult(),
                        linalg::IndexOp::create(body, place, loop.getPosition()));
          }
          linalg::YieldOp::create(body, place, function.copyBody(body, op, mapping));
        });
    for (auto [original, result, view] :
         llvm::zip(op.getResults(), copy.getResults(), ArrayRef(views).drop_front(inputs.size())))
      computed[original] = {result, view.shape};
  }

  const Group &group;
  Shapes &shapes;
  LoopOrder order;
  KernelFunction function;
  ImplicitLocOpBuilder &b;
  /// For each of the group's dimensions.
  SmallVector<AffineExpr> loopOf;
  DenseMap<Value, std::pair<Value, SmallVector<Shapes::Size>>> computed;
};

} // namespace

Kernel buildLoopKernel(const Group &group, Shapes &shapes, BufferNames bufferOf) {
  return LoopKernelBuilder(group, shapes, bufferOf).build();
}

} // namespace lh::payload
