#include "payload/Constants.h"
#include "payload/Parse.h"
#include "payload/Payload.h"
#include "payload/RootOp.h"
#include "payload/SizeNames.h"
#include "payload/WholeProgram.h"
#include "payload/attention/Attention.h"
#include "payload/kernels/KernelFunction.h"
#include "payload/reference/Reference.h"
#include "payload/rewrite/DynamicSizes.h"
#include "payload/rewrite/Rewrites.h"
#include "workload/Forms.h"

#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/IR/Verifier.h>

namespace lh::payload {
namespace {

/// The reference checks them on the data, before any kernel runs.
void dropAssertions(func::FuncOp function, bool atTheTop) {
  for (cf::AssertOp assertion : collect<cf::AssertOp>(function))
    if ((assertion->getParentOp() == function) == atTheTop)
      assertion.erase();
}

bool comesFrom(Location place, Location origin) {
  return place
      ->walk([&](Location part) {
        return part == origin ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

class Cutter {
public:
  explicit Cutter(const Payload &payload)
      : parsed(payload), function(parsed.function), shapes(&parsed.context), result{payload} {
    result.whole = wholeKernelOf(payload, parsed);
  }

  /// Rewrites the function as far as every cut of it is the same. Returns whether it may have
  /// attention.
  bool prepare() {
    if (!function.getBody().hasOneBlock())
      refuse(function.getLoc(), "the function has several blocks; write its branches with scf ops");
    OwningOpRef<func::FuncOp> asWritten = function.clone();
    dropAssertions(function, /*atTheTop=*/false);
    flattenControlFlow(function);
    convertToTensors(function);
    linalg::LinalgOp root = findRootOp(function);
    if (root && llvm::is_contained(loopRangesOf(root), 0))
      root = nullptr;
    result.units = nameSizes(function, root, parsed.formulas, shapes);
    declareSignature();
    chooseDraws(*asWritten, result.signature);
    noteRoots(root);
    dropAssertions(function, /*atTheTop=*/true);

    if (result.payload.keepsItsOps) {
      rewrite({spellAsGenerics});
      return false;
    }
    simplifyDynamicViews(function, shapes);
    rewrite({convertToGenerics, normalizeSums});
    return mayHaveAttention(function);
  }

  /// Returns whether there is any.
  bool fuseAttention() {
    attention = findAttention(function, shapes);
    return !attention.empty();
  }

  /// With `fusesOperands`, contractions may have other forms than the plain one.
  Cut finish(bool fusesOperands) {
    if (!result.payload.keepsItsOps)
      fuseOps(fusesOperands);
    shapes.forget();
    nameBuffers();
    GroupingRules rules{.joinsProducts = fusesOperands,
                        .takesAnyTypes = result.payload.keepsItsOps};
    for (const Group &group : findGroups(function, shapes, rules))
      addKernel(group);
    describeWhole();
    return std::move(result);
  }

private:
  void rewrite(ArrayRef<void (*)(func::FuncOp)> steps) {
    for (auto step : steps) {
      step(function);
      parsed.require(verify(function));
    }
  }

  void fuseOps(bool fusesOperands) {
    rewrite({fuseIntoProducts});
    if (fusesOperands)
      rewrite({exposeOperands});
    rewrite({fuse, splitLongReductions});
  }

  static bool isComputed(Value tensor) {
    return tensor.getDefiningOp<GenericOp>() || isStandIn(tensor.getDefiningOp());
  }

  Declaration declare(const std::string &name, Value tensor) {
    Declaration declaration{name, elementOf(tensor)};
    for (Shapes::Size size : shapes.shape(tensor))
      declaration.shape.push_back(shapes.formula(size));
    return declaration;
  }

  void declareSignature() {
    const std::vector<std::string> &given = result.payload.inputNames;
    if (!given.empty() && given.size() != function.getNumArguments())
      refuse(function.getLoc(), "the function has ", function.getNumArguments(),
             " arguments, and the workload names ", given.size(), " inputs: ", lh::join(given));
    for (auto [i, argument] : llvm::enumerate(function.getArguments()))
      result.signature.inputs.push_back(
          declare(given.empty() ? cat("arg", i) : given[i], argument));
    ValueRange results = function.front().getTerminator()->getOperands();
    if (results.empty())
      refuse(function.getLoc(), "the function returns nothing and writes no memref argument");
    for (auto [i, tensor] : llvm::enumerate(results))
      result.signature.outputs.push_back(
          declare(results.size() == 1 ? "out" : cat("out", i), tensor));
  }

  /// The ops are about to be rewritten, but their locations last.
  void noteRoots(linalg::LinalgOp product) {
    for (Operation &op : function.front())
      if (op.hasAttr("root_op"))
        marked = op.getLoc();
    if (!product || product->getParentOp() != function)
      return;
    productPlace = product.getLoc();
    // This stands if no kernel turns out to be that product, as where k is 1.
    Matmul &matmul = result.rootProduct.emplace();
    matmul.a = elementOf(product->getOperand(0));
    matmul.b = elementOf(product->getOperand(1));
    matmul.out = elementOf(product->getOperand(2));
    matmul.acc = accumulatorFor(matmul.out);
    SmallVector<Shapes::Size> trips = shapes.loops(product);
    for (const auto &[name, loops] : loopsBySize(product)) {
      Shapes::Size size =
          shapes.product(llvm::map_to_vector(loops, [&](unsigned loop) { return trips[loop]; }));
      if (name != "batch" || size != shapes.number(1))
        result.rootSizes[name] = shapes.toJson(size);
    }
  }

  void nameBuffers() {
    for (auto [argument, input] : llvm::zip(function.getArguments(), result.signature.inputs))
      names[argument] = input.name;
    Operation *exit = function.front().getTerminator();
    for (auto [operand, output] : llvm::zip(exit->getOpOperands(), result.signature.outputs)) {
      Value tensor = withoutViews(operand.get());
      // Every output is written by a kernel, into a buffer of its own.
      if (names.contains(tensor) || !isComputed(tensor)) {
        ImplicitLocOpBuilder b(exit->getLoc(), exit);
        Type element = getElementTypeOrSelf(tensor);
        tensor = tensor.getDefiningOp<tensor::EmptyOp>()
                     ? createFilled(b, tensor::getMixedSizes(b, b.getLoc(), tensor),
                                    b.getZeroAttr(element))
                     : createConverted(b, tensor, element);
        operand.set(tensor);
      }
      names[tensor] = output.name;
    }
  }

  std::string bufferOf(Value tensor) {
    if (names.contains(tensor))
      return names[tensor];
    if (auto constant = tensor.getDefiningOp<arith::ConstantOp>()) {
      result.constants.push_back(
          readConstant(constant, freshName("constant", result.constants.size())));
      names[tensor] = result.constants.back().spec.name;
      return names[tensor];
    }
    if (!isComputed(tensor))
      refuse(tensor.getLoc(), "the elements of this tensor are read, and nothing gives it any");
    names[tensor] = freshName("hidden", hiddenCount++);
    return names[tensor];
  }

  /// An input may have any name.
  std::string freshName(const char *stem, size_t number) const {
    std::string name = cat(stem, number);
    while (llvm::is_contained(result.payload.inputNames, name))
      name += '_';
    return name;
  }

  /// A matrix times a vector, in a payload that spells no product, reads its rows as any sum does.
  bool isWeightedRowSum(const Product &product) const {
    return !result.rootProduct && product.loopsAlong({"n"}).empty() &&
           product.isTransposed(product.mapOf(product.a), "m", "k") == false;
  }

  void addKernel(const Group &group) {
    auto isEmpty = [&](Value tensor) {
      return shapes.product(shapes.shape(tensor)) == shapes.number(0);
    };
    if (llvm::all_of(group.outputs, isEmpty))
      return;
    auto buffers = [this](Value tensor) { return bufferOf(tensor); };
    bool isContraction = group.product && !isWeightedRowSum(*group.product);
    Kernel kernel;
    if (group.standIn)
      kernel = buildAttention(group, attention, shapes, buffers);
    else if (isContraction)
      kernel = buildContraction(group, shapes, buffers);
    else
      kernel = buildLoopKernel(group, shapes, buffers);
    if (isContraction && !hasFusedOperands(kernel))
      kernel.fallback = std::make_shared<Kernel>(buildLoopKernel(group, shapes, buffers));
    countOperations(group);

    SmallVector<Operation *> ops = group.ops();
    if (group.product && productPlace && comesFrom(ops.front()->getLoc(), *productPlace)) {
      result.rootProduct = kernel.matmul;
      result.rootSizes = kernel.sizes;
      productPlace.reset();
    }
    if (marked &&
        llvm::any_of(ops, [&](Operation *op) { return comesFrom(op->getLoc(), *marked); }))
      markedKernel = result.kernels.size();
    result.kernels.push_back(std::move(kernel));
  }

  void countOperations(const Group &group) {
    for (const Group::Member &member : group.members) {
      Shapes::Size trips = shapes.product(shapes.loops(member.op));
      SmallVector<Operation *> ops = collect<Operation *>(member.op);
      bool reusesInputs = &member == group.members.begin() && (group.product || !group.streams);
      if (reusesInputs && llvm::any_of(ops, llvm::IsaPred<arith::MulFOp, arith::MulIOp>))
        products.push_back(trips * 2);
      operations.push_back(trips * llvm::count_if(ops, [](Operation *op) {
                             return op->hasTrait<OpTrait::Elementwise>() &&
                                    !isa<CastOpInterface>(op) &&
                                    !op->getResult(0).getType().isIndex();
                           }));
    }
  }

  void describeWhole() {
    // Where there are products, they alone count, as libraries have it.
    llvm::MapVector<Shapes::Size, int64_t> counts;
    for (Shapes::Size term : products.empty() ? operations : products)
      ++counts[term];
    Shapes::Size flops = shapes.number(0);
    for (auto [term, count] : counts)
      flops = flops + term * count;
    result.signature.flops = shapes.toJson(flops);

    std::vector<Kernel> &kernels = result.kernels;
    result.root = markedKernel.value_or(std::ranges::max_element(kernels, {}, &Kernel::weight) -
                                        kernels.begin());
    if (kernels.size() == 1 && kernels[0].matmul && kernels[0].traits["has_epilogue"] == false &&
        function.getNumArguments() == 2 && result.constants.empty())
      result.signature.factors = {kernels[0].buffers[0], kernels[0].buffers[1]};
  }

  Parsed parsed;
  func::FuncOp function;
  Shapes shapes;
  Cut result;
  std::vector<Attention> attention;
  std::optional<Location> marked, productPlace;
  std::optional<size_t> markedKernel;
  DenseMap<Value, std::string> names;
  size_t hiddenCount = 0;
  SmallVector<Shapes::Size> products, operations;
};

} // namespace

static Cut cutWith(const Payload &payload, bool fusesAttention, bool fusesOperands) {
  Cutter cutter(payload);
  // A search that finds nothing still leaves its traces.
  if (cutter.prepare() && fusesAttention && !cutter.fuseAttention())
    return cutWith(payload, /*fusesAttention=*/false, fusesOperands);
  return cutter.finish(fusesOperands);
}

Cut cut(const Payload &payload) {
  // From the most that is fused to the least.
  std::vector<Cut> cuts;
  for (bool fusesAttention : {true, false}) {
    cuts.push_back(cutWith(payload, fusesAttention, /*fusesOperands=*/true));
    if (llvm::any_of(cuts.back().kernels, hasFusedOperands))
      cuts.push_back(cutWith(payload, fusesAttention, /*fusesOperands=*/false));
    if (std::ranges::count(cuts.back().kernels, "attention", &Kernel::kind) == 0)
      break;
  }
  for (; cuts.size() > 1; cuts.pop_back()) {
    // What describes the workload must not depend on which of them runs.
    Cut &fused = cuts.end()[-2], &unfused = cuts.back();
    fused.signature = unfused.signature;
    fused.rootProduct = unfused.rootProduct;
    fused.rootSizes = unfused.rootSizes;
    fused.unfused = std::make_shared<const Cut>(std::move(unfused));
  }
  return std::move(cuts.front());
}

} // namespace lh::payload
