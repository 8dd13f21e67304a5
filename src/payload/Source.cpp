#include "payload/Source.h"

#include "payload/Epilogue.h"

#include <numeric>

namespace lh::source {
namespace {

/// Cuts a function into products, from its result backwards.
class Reader {
public:
  explicit Reader(SourceFile &file) : file(file) {}

  Workload read() {
    func::FuncOp function = file.function;
    if (!function || file.root->getParentOp() != function || !function.getBody().hasOneBlock())
      refuse(file.root.getLoc(),
             "the contraction must be directly in a func.func, in no loop or branch");
    Contraction root(file.root);
    for (Type type :
         llvm::concat<const Type>(function.getArgumentTypes(), function.getResultTypes()))
      if (!isa<RankedTensorType>(type) || function.getNumResults() != 1)
        refuse(function.getLoc(), "the function must take ranked tensors, such as tensor<f32> for "
                                  "a number, and return one");
    dynamic = root.workload.dynamic;
    for (BlockArgument argument : function.getArguments()) {
      names[argument] = cat("arg", argument.getArgNumber());
      arguments.push_back({{"name", names[argument]}});
      declare(arguments.back(), argument, {}, "");
    }

    Value last = function.front().getTerminator()->getOperand(0);
    store(withoutReshapes(last), last);
    if (!source.contains("root"))
      refuse(
          file.root.getLoc(),
          "the function's result does not depend on this, its root op; mark another with root_op");
    Workload whole = workloadFromJson(products[source["root"].get<size_t>()]["workload"]);
    whole.epilogue = nullptr;
    for (const std::string &size : dynamic)
      whole.setSize(size, 0);
    source.update({{"file", fs::absolute(file.path).lexically_normal()},
                   {"sha256", file.sha256},
                   {"arguments", arguments},
                   {"units", units},
                   {"products", products},
                   {"epsilon", epsilon},
                   {"exact", exact && products.size() == 1}});
    whole.source = source;
    return whole;
  }

  std::vector<std::string> postOps;
  bool accumulates = false;

private:
  /// Of the contractions that elementwise ops alone lead from to `value`, the last.
  linalg::LinalgOp lastContractionIn(Value value, DenseSet<Value> &seen) const {
    value = withoutReshapes(value);
    if (names.contains(value) || !isa<ShapedType>(value.getType()) || !seen.insert(value).second)
      return nullptr;
    if (linalg::LinalgOp op = contractionOf(value))
      return op;
    Operation *op = value.getDefiningOp();
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (structured ? structured.getNumReductionLoops() > 0
                   : !OpTrait::hasElementwiseMappableTraits(op) &&
                         !isa<tensor::EmptyOp, tensor::SplatOp, arith::ConstantOp>(op))
      refuseOp(op);
    linalg::LinalgOp last;
    for (OpOperand &operand : op->getOpOperands())
      if (!structured || structured.payloadUsesValueFromOperand(&operand))
        if (linalg::LinalgOp found = lastContractionIn(operand.get(), seen);
            found && (!last || last->isBeforeInBlock(found)))
          last = found;
    return last;
  }

  /// The name of a buffer that holds `value`, after the products that it takes. `returned` is the
  /// function's result, if this is it.
  std::string store(Value value, Value returned = nullptr) {
    if (names.contains(value) && !returned)
      return names[value];
    DenseSet<Value> seen;
    linalg::LinalgOp op = lastContractionIn(value, seen);
    if (!op)
      refuse(value.getLoc(), returned ? "the function's result comes from no contraction"
                                      : "this cannot be fused into the contraction that reads it: "
                                        "an operand must be an argument, perhaps transposed, "
                                        "reshaped or widened, or the result of another product");
    Contraction contraction(op);
    Workload workload = contraction.workload;
    for (const std::string &size : workload.dynamic) {
      if (!llvm::is_contained(dynamic, size))
        refuse(op.getLoc(), "its ", size,
               " is dynamic, and that of the root op is not; make it static");
      units[size] = std::lcm(units.value(size, int64_t{1}), contraction.unitOf(size));
    }

    std::vector<std::string> buffers = {store(withoutReshapes(contraction.a.tensor)),
                                        store(withoutReshapes(contraction.b.tensor))};
    Epilogue epilogue(contraction, value, [&](Value tensor) {
      return names.contains(tensor) || (contractionOf(tensor) && contractionOf(tensor) != op);
    });
    for (auto [tensor, span] : epilogue.inputs)
      buffers.push_back(store(tensor));
    buffers.push_back(names[value] = returned ? "out" : cat("hidden", products.size()));
    workload.epilogue = epilogue.toJson();
    workload.out = elementOf(value);
    exact &= epilogue.exact;
    epsilon = std::max(epsilon, epilogue.epsilon);

    declareArguments(contraction, epilogue);
    if (returned)
      declare(source["result"], returned, contraction.shapeOf(contraction.result),
              countOf(contraction.shapeOf(contraction.result)));
    requireOneShape(op, workload, buffers);
    if (op == file.root) {
      source["root"] = products.size();
      postOps = epilogue.names();
      accumulates = epilogue.accumulates;
    }
    products.push_back({{"workload", toJson(workload)}, {"buffers", buffers}});
    return buffers.back();
  }

  /// The number of elements, as a formula.
  static std::string countOf(const Json &shape) {
    std::string count = "1";
    for (const Json &size : shape)
      count += cat(" * (", plainText(size), ')');
    return count;
  }

  void declareArguments(const Contraction &contraction, const Epilogue &epilogue) {
    auto note = [&](Value tensor, const Operand &layout) {
      std::vector<std::string> shape = contraction.shapeOf(layout);
      if (auto argument = dyn_cast<BlockArgument>(withoutReshapes(tensor)))
        declare(arguments[argument.getArgNumber()], argument, shape, countOf(shape));
    };
    for (const Operand *operand : {&contraction.a, &contraction.b})
      note(operand->tensor, *operand);
    for (const auto &list : {epilogue.inputs, epilogue.destinations})
      for (auto [tensor, span] : list)
        note(tensor, span == Span::Whole
                         ? contraction.result
                         : contraction.resultAlong(sizesOf(span, contraction.workload)));
  }

  /// Its dynamic sizes come from `likely` if that has its form, else from its number of elements.
  void declare(Json &entry, Value tensor, const std::vector<std::string> &likely,
               const std::string &count) const {
    ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
    int64_t unit = 1;
    bool fits = likely.size() == shape.size();
    for (auto [i, size] : llvm::enumerate(shape))
      if (!ShapedType::isDynamic(size)) {
        unit *= size;
        fits = fits && likely[i] == cat(size);
      }
    if (!fits && !count.empty() && llvm::count_if(shape, ShapedType::isDynamic) > 1)
      refuse(tensor.getLoc(), "this tensor is reshaped, so only one of its sizes may be dynamic");
    entry["dtype"] = lh::nameOf(elementOf(tensor));
    entry["shape"] = Json::array();
    for (auto [i, size] : llvm::enumerate(shape)) {
      std::string formula = fits ? likely[i] : count.empty() ? "1" : cat(count, " / ", unit);
      // Another operand may fix a size that this one leaves open.
      entry["shape"].push_back(!ShapedType::isDynamic(size) ? Json(size)
                               : dynamic.empty()            ? Json(evaluateFormula(formula, {}))
                                                            : Json(formula));
    }
    if (!count.empty() && !dynamic.empty())
      requireRoom(tensor, entry["shape"], count);
  }

  /// At any dynamic sizes, the shape must hold as many elements as the product takes.
  void requireRoom(Value tensor, const Json &shape, const std::string &count) const {
    Sizes probe;
    for (auto [size, prime] : llvm::zip(sizeNames(), std::array{3, 5, 7, 11}))
      probe[size] = units.value(size, int64_t{1}) * prime;
    if (evaluateFormula(countOf(shape), probe) != evaluateFormula(count, probe))
      refuse(tensor.getLoc(), "this tensor fixes a size that the contraction leaves dynamic; make "
                              "it static in both, or in neither");
  }

  /// A bundle gives each buffer one shape.
  void requireOneShape(Operation *op, Workload workload, const std::vector<std::string> &buffers) {
    for (auto [i, size] : llvm::enumerate(sizeNames()))
      if (workload.isDynamic(size))
        workload.setSize(size, -1 - int64_t(i));
    std::vector<TensorSpec> specs = workload.inputs();
    specs.push_back(workload.output());
    for (auto [name, spec] : llvm::zip(buffers, specs))
      if (shapes.emplace(name, spec.shape).first->second != spec.shape)
        refuse(op->getLoc(), "this takes ", name,
               " as a matrix of another shape than its first use does; pass it twice, or split the "
               "function");
  }

  SourceFile &file;
  std::vector<std::string> dynamic;
  DenseMap<Value, std::string> names;
  std::map<std::string, std::vector<int64_t>> shapes;
  Json source = Json::object(), units = Json::object(), arguments = Json::array(),
       products = Json::array();
  bool exact = true;
  double epsilon = 0;
};

} // namespace

Workload read(const fs::path &path) {
  SourceFile file(path);
  return Reader(file).read();
}

Json inspect(const fs::path &path) {
  SourceFile file(path);
  linalg::LinalgOp root = file.root;
  Json json = {{"root_op", nameOf(root)}, {"line", placeOf(root.getLoc()).line}};
  linalg::ContractionDimensions dims = *linalg::inferContractionDims(root);
  SmallVector<int64_t> ranges = loopRangesOf(root);
  for (const auto &[name, loops] :
       {std::pair{"batch", dims.batch}, {"m", dims.m}, {"n", dims.n}, {"k", dims.k}}) {
    json[name] = Json::array();
    for (unsigned loop : loops)
      json[name].push_back(ShapedType::isDynamic(ranges[loop]) ? Json() : Json(ranges[loop]));
  }
  json["post_ops"] = Json::array();
  try {
    Reader reader(file);
    Workload workload = reader.read();
    json.update({{"post_ops", reader.postOps},
                 {"dtypes", toJson(workload)["dtypes"]},
                 {"transpose_a", workload.transposeA},
                 {"transpose_b", workload.transposeB},
                 {"accumulate", reader.accumulates},
                 {"dynamic", workload.dynamic},
                 {"kernels", workload.source["products"].size()},
                 {"obstacle", nullptr}});
  } catch (const Error &error) {
    json["obstacle"] = error.what();
  }
  return json;
}

} // namespace lh::source
