// The form that the schedules for contractions take: a linalg.matmul or batch_matmul into zeros,
// and at most one generic after it. Each group of the product's loops becomes one size. An operand
// may be a view, or a second product of the same a may join the first.
#include "payload/kernels/Epilogue.h"
#include "payload/kernels/KernelFunction.h"
#include "payload/kernels/ViewOperand.h"

namespace lh::payload {
namespace {

class ContractionBuilder {
public:
  ContractionBuilder(const Group &group, Shapes &shapes, BufferNames bufferOf)
      : group(group), product(*group.product), function(group, "matmul", shapes, bufferOf),
        b(function.b) {
    for (const auto &[name, loops] : product.groups)
      sizes[name] = shapes.product(
          llvm::map_to_vector(loops, [&](unsigned loop) { return group.sizes[loop]; }));
    batched = !product.groups.at("batch").empty();
    matmul.transposeA = *product.isTransposed(product.mapOf(product.a), "m", "k");
    matmul.transposeB = *product.isTransposed(product.mapOf(product.b), "k", "n");
  }

  Kernel build() {
    traits = {{"has_epilogue", group.members.size() > 1}};
    Value a = operandOf(product.a, matrix("m", "k", matmul.transposeA));
    Value result = multiply(a, product);
    for (const Product &sibling : group.siblings) {
      multiply(a, sibling);
      traits.update({{"form", "gated"}, {"products", group.siblings.size() + 1}});
    }
    std::vector<std::string> postOps;
    if (group.members.size() > 1) {
      GenericOp epilogue = addEpilogue();
      postOps = postOpsOf(epilogue);
      result = epilogue.getResult(0);
    }
    function.addOutput(group.outputs.front(), result, shapeOf(matrix("m", "n")));

    Kernel kernel = function.finish();
    kernel.kind = "contraction";
    kernel.postOps = postOps;
    kernel.traits = traits;
    kernel.weight = 2.0 * double(sums.size());
    for (const std::string &name : sizeNames()) {
      if (name == "batch" && !batched)
        continue;
      kernel.sizes[name] = function.shapes.toJson(sizes[name]);
      kernel.weight *= function.shapes.typical(sizes[name]);
      matmul.setSize(name, std::max<int64_t>(Shapes::inType(sizes[name]), 1));
      if (kernel.sizes[name].is_string())
        matmul.dynamic.push_back(name);
    }
    matmul.a = elementOf(product.a->get());
    matmul.b = elementOf(product.b->get());
    matmul.acc = elementOf(product.result->get());
    matmul.out = elementOf(result);
    kernel.matmul = matmul;
    return kernel;
  }

private:
  /// The size along each dimension of a tensor; "1" for one that is broadcast.
  using Axes = std::vector<std::string>;

  Axes matrix(const char *rows, const char *columns, bool transposed = false) const {
    Axes axes = {transposed ? columns : rows, transposed ? rows : columns};
    if (batched)
      axes.insert(axes.begin(), "batch");
    return axes;
  }

  SmallVector<Shapes::Size> shapeOf(const Axes &axes) const {
    return llvm::map_to_vector(axes, [&](const std::string &axis) {
      return axis == "1" ? function.shapes.number(1) : sizes.at(axis);
    });
  }

  AffineMap mapOf(const Axes &axes, const Axes &loops) const {
    auto results = llvm::map_to_vector(axes, [&](const std::string &axis) {
      return axis == "1" ? b.getAffineConstantExpr(0)
                         : b.getAffineDimExpr(llvm::find(loops, axis) - loops.begin());
    });
    return AffineMap::get(loops.size(), 0, results, b.getContext());
  }

  Value operandOf(OpOperand *operand, const Axes &axes) {
    if (viewBehind(withoutViews(operand->get())))
      return addView(function, withoutViews(operand->get()), traits);
    return function.addInput(operand->get(), shapeOf(axes));
  }

  Value multiply(Value a, Product own) {
    Axes left = matrix("m", "k", matmul.transposeA), right = matrix("k", "n", matmul.transposeB),
         result = matrix("m", "n"), loops = result;
    loops.emplace_back("k");
    SmallVector<Value> factors = {a, operandOf(own.b, right)};
    if (auto stored = dyn_cast<BlockArgument>(factors[1]))
      traits["inputs_of_b"].push_back(stored.getArgNumber());
    Type sum = getElementTypeOrSelf(product.result->get());
    Value zero = zeroOf(b, sum);
    Value zeros =
        linalg::FillOp::create(b, zero, function.empty(shapeOf(result), sum)).getResult(0);
    NamedAttribute maps(
        "indexing_maps",
        b.getAffineMapArrayAttr({mapOf(left, loops), mapOf(right, loops), mapOf(result, loops)}));
    Operation *op = batched ? linalg::BatchMatmulOp::create(b, factors, zeros, maps).getOperation()
                            : linalg::MatmulOp::create(b, factors, zeros, maps);
    sums[own.op.getResult(0)] = op->getResult(0);
    return op->getResult(0);
  }

  /// A row is a vector. Anything else is a matrix, with 1 for a size that it does not change along.
  Axes axesOf(AffineMap map) const {
    if (map == product.mapOf(product.result))
      return matrix("m", "n");
    std::vector<const char *> spanned = *sizesSpannedBy(product, map);
    Axes given(spanned.begin(), spanned.end());
    if (given == Axes{"n"})
      return given;
    Axes axes = {llvm::is_contained(given, "m") ? "m" : "1",
                 llvm::is_contained(given, "n") ? "n" : "1"};
    if (llvm::is_contained(given, "batch"))
      axes.insert(axes.begin(), "batch");
    return axes;
  }

  GenericOp addEpilogue() {
    const Group::Member &consumer = group.members.back();
    Axes loops = matrix("m", "n");
    auto inputs = llvm::to_vector(llvm::make_second_range(sums));
    SmallVector<AffineMap> maps(inputs.size(), mapOf(loops, loops));
    // For each of the consumer's inputs: which of the new ones it is.
    SmallVector<unsigned> numbers;
    for (OpOperand *input : consumer.op.getDpsInputOperands()) {
      if (group.computes(input->get())) {
        numbers.push_back(sums.find(input->get()) - sums.begin());
        continue;
      }
      numbers.push_back(inputs.size());
      Axes axes = axesOf(consumer.mapOf(*input, group.sizes.size()));
      inputs.push_back(function.addInput(input->get(), shapeOf(axes)));
      maps.push_back(mapOf(axes, loops));
    }
    maps.push_back(maps.front());

    Value empty = function.empty(shapeOf(loops), getElementTypeOrSelf(consumer.op.getType(0)));
    SmallVector<utils::IteratorType> iterators(loops.size(), utils::IteratorType::parallel);
    auto epilogue = GenericOp::create(
        b, empty.getType(), inputs, empty, maps, iterators,
        [&](OpBuilder &body, Location place, ValueRange elements) {
          IRMapping mapping;
          for (auto [element, number] : llvm::zip(consumer.op.getRegionInputArgs(), numbers))
            mapping.map(element, elements[number]);
          linalg::YieldOp::create(body, place, function.copyBody(body, consumer.op, mapping));
        });
    widenNarrowFloats(*epilogue.getBody());
    return epilogue;
  }

  const Group &group;
  const Product &product;
  KernelFunction function;
  ImplicitLocOpBuilder &b;
  std::map<std::string, Shapes::Size> sizes;
  bool batched;
  Matmul matmul;
  Json traits;
  /// The kernel's product for each of the program's.
  llvm::MapVector<Value, Value> sums;
};

} // namespace

Kernel buildContraction(const Group &group, Shapes &shapes, BufferNames bufferOf) {
  return ContractionBuilder(group, shapes, bufferOf).build();
}

} // namespace lh::payload
