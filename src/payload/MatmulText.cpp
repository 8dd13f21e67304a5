#include "payload/MatmulText.h"

#include "workload/Products.h"

#include <iomanip>

namespace lh {

namespace {

std::string literal(double value, DType type) {
  if (isInteger(type))
    return cat(static_cast<int64_t>(value), " : ", spell(type));
  return cat(std::scientific, std::setprecision(17), value, " : ", spell(type));
}

/// The bodies of generics.
class ScalarText {
public:
  explicit ScalarText(const Matmul &workload) : workload(workload), acc(workload.acc) {}

  std::string multiplyAndAdd() {
    std::string a = convert("%a_i", workload.a, acc), b = convert("%b_i", workload.b, acc);
    return yield(binary("add", "%sum", binary("mul", a, b)), acc);
  }

  /// Takes one sum to one element of `out`.
  std::string epilogue() {
    std::string value = "%sum";
    if (workload.accumulate)
      value = binary("add", value, input("c"));
    for (const PostOp &op : workload.postOps)
      value = apply(op, value);
    return yield(convert(value, acc, workload.out), workload.out);
  }

private:
  std::string yield(const std::string &value, DType type) const {
    return cat(text, "    linalg.yield ", value, " : ", spell(type), '\n');
  }

  template <typename... Parts>
  std::string emit(const Parts &...parts) {
    text += cat("    %", count, " = ", parts..., '\n');
    return cat('%', count++);
  }

  static const char *castName(DType from, DType to) {
    if (isInteger(from) != isInteger(to))
      return isInteger(from) ? "sitofp" : "fptosi";
    if (bytesOf(to) > bytesOf(from))
      return isInteger(from) ? "extsi" : "extf";
    return isInteger(from) ? "trunci" : "truncf";
  }

  std::string convert(const std::string &value, DType from, DType to) {
    if (from == to)
      return value;
    return emit("arith.", castName(from, to), ' ', value, " : ", spell(from), " to ", spell(to));
  }

  std::string input(const std::string &name) {
    return convert(cat('%', name, "_i"), workload.out, acc);
  }
  std::string constant(double value) { return emit("arith.constant ", literal(value, acc)); }
  std::string unary(const char *op, const std::string &x) {
    return emit(op, ' ', x, " : ", spell(acc));
  }
  std::string binary(const char *op, const std::string &x, const std::string &y) {
    return emit("arith.", op, isInteger(acc) ? "i " : "f ", x, ", ", y, " : ", spell(acc));
  }
  std::string onePlus(const std::string &x) { return binary("add", x, constant(1)); }
  /// On a GPU a reciprocal and a product take fewer instructions than a quotient.
  std::string overOnePlus(const std::string &dividend, const std::string &x) {
    std::string divisor = onePlus(x);
    return binary("mul", dividend, binary("div", constant(1), divisor));
  }
  /// `value` where x is negative, and 1 elsewhere.
  std::string whereNegative(const std::string &x, const std::string &value) {
    std::string isNegative = emit("arith.cmpf olt, ", x, ", ", constant(0), " : ", spell(acc));
    return emit("arith.select ", isNegative, ", ", value, ", ", constant(1), " : ", spell(acc));
  }

  std::string apply(const PostOp &op, const std::string &x) {
    using enum PostOp::Kind;
    switch (op.kind) {
    case Bias:
    case Residual:
      return binary("add", x, input(op.name()));
    case Mul:
      return binary("mul", x, input(op.name()));
    case Scale:
      return binary("mul", x, constant(op.factor));
    case Relu:
      return binary(isInteger(acc) ? "maxs" : "maximum", x, constant(0));
    case Tanh:
      return unary("math.tanh", x);
    // These three stay accurate for a negative x: nothing overflows, and nothing cancels.
    case Sigmoid: {
      std::string small = unary("math.exp", unary("arith.negf", unary("math.absf", x)));
      return overOnePlus(whereNegative(x, small), small);
    }
    case Silu: {
      // e^x comes as two factors, since it underflows before x e^x does.
      std::string size = unary("math.absf", x);
      std::string root = unary("math.exp", binary("mul", size, constant(-0.5)));
      std::string factor = whereNegative(x, root), dividend = binary("mul", x, factor);
      return binary("mul", overOnePlus(dividend, binary("mul", root, root)), factor);
    }
    case Gelu: {
      std::string gate = unary("math.erfc", binary("mul", x, constant(-M_SQRT1_2)));
      return binary("mul", binary("mul", x, constant(0.5)), gate);
    }
    }
    throw std::logic_error("unhandled post-op");
  }

  const Matmul &workload;
  DType acc;
  std::string text;
  int count = 0;
};

/// The ops of one product, on the tensors of its names.
class ProductText {
public:
  /// `suffix` sets its own values apart from those of other products.
  ProductText(const Product &product, std::string suffix)
      : workload(product.workload), tensors(product.tensors()), suffix(std::move(suffix)) {}

  /// Of an input, or at the next index of the output: the size that each dimension has.
  std::vector<std::string> axesOf(size_t index) const {
    if (tensors[index].shape.size() == 1)
      return {"n"};
    std::vector<std::string> axes = {index == 1 ? "k" : "m", index == 0 ? "k" : "n"};
    if (index < 2 && (index == 0 ? workload.transposeA : workload.transposeB))
      std::swap(axes[0], axes[1]);
    if (tensors[index].shape.size() == 3)
      axes.insert(axes.begin(), "batch");
    return axes;
  }

  std::string typeOf(size_t index) const { return typeOf(index, tensors[index].type); }
  std::string valueOf(size_t index) const { return '%' + tensors[index].name; }
  size_t output() const { return tensors.size() - 1; }

  std::string text(bool generic) const {
    bool hasEpilogue =
        workload.accumulate || !workload.postOps.empty() || workload.out != workload.acc;
    std::string sums = hasEpilogue ? own("product") : valueOf(output());
    return sizes() + product(sums, generic) + (hasEpilogue ? epilogue(sums) : "");
  }

  const Matmul &workload;
  const std::vector<TensorSpec> tensors;

private:
  std::string own(const std::string &name) const { return cat('%', name, suffix); }

  std::string typeOf(size_t index, DType element) const {
    std::string text = "tensor<";
    for (size_t i = 0; const std::string &axis : axesOf(index)) {
      text += workload.isDynamic(axis) ? "?x" : cat(tensors[index].shape[i], 'x');
      ++i;
    }
    return text + spell(element) + '>';
  }

  std::string mapOf(size_t index, bool withK) const {
    return replaceAll(cat("affine_map<(", join(axesOf(output())), withK ? ", k" : "", ") -> (",
                          join(axesOf(index)), ")>"),
                      "batch", "b");
  }

  std::string sizes() const {
    std::string text;
    for (const std::string &axis : axesOf(output()))
      if (size_t from = axis == "n"; workload.isDynamic(axis)) {
        std::vector<std::string> axes = axesOf(from);
        text += cat("  ", own(axis + "_at"), " = arith.constant ",
                    std::ranges::find(axes, axis) - axes.begin(), " : index\n  ", own(axis),
                    " = tensor.dim ", valueOf(from), ", ", own(axis + "_at"), " : ", typeOf(from),
                    '\n');
      }
    return text;
  }

  std::string empty(const std::string &name, const std::string &type) const {
    std::vector<std::string> dynamic;
    for (const std::string &axis : axesOf(output()))
      if (workload.isDynamic(axis))
        dynamic.push_back(own(axis));
    return cat("  ", own(name), " = tensor.empty(", join(dynamic), ") : ", type, '\n');
  }

  std::string iterators() const {
    return join(std::vector<std::string>(axesOf(output()).size(), "\"parallel\""));
  }

  std::string product(const std::string &result, bool generic) const {
    std::string type = typeOf(output(), workload.acc), acc = spell(workload.acc);
    std::string maps = cat("indexing_maps = [", mapOf(0, true), ", ", mapOf(1, true), ", ",
                           mapOf(output(), true), ']');
    std::string operands = cat(" ins(", valueOf(0), ", ", valueOf(1), " : ", typeOf(0), ", ",
                               typeOf(1), ") outs(", own("zeros"), " : ", type, ')');
    std::string text =
        cat("  ", own("zero"), " = arith.constant ", literal(0, workload.acc), '\n',
            empty("empty", type), "  ", own("zeros"), " = linalg.fill ins(", own("zero"), " : ",
            acc, ") outs(", own("empty"), " : ", type, ") -> ", type, "\n  ", result, " = linalg.");
    if (!generic)
      return cat(text, workload.batch ? "batch_matmul" : "matmul",
                 workload.transposeA || workload.transposeB ? ' ' + maps : "", operands, " -> ",
                 type, '\n');
    return cat(text, "generic {", maps, ", iterator_types = [", iterators(), ", \"reduction\"]}",
               operands, " {\n  ^bb0(%a_i: ", spell(workload.a), ", %b_i: ", spell(workload.b),
               ", %sum: ", acc, "):\n", ScalarText(workload).multiplyAndAdd(), "  } -> ", type,
               '\n');
  }

  std::string epilogue(const std::string &sums) const {
    std::string maps = mapOf(output(), false), values = sums,
                types = typeOf(output(), workload.acc);
    std::string scalars = "%sum: " + spell(workload.acc), type = typeOf(output());
    std::vector<TensorSpec> inputs = workload.inputs();
    for (size_t i = 2; i < output(); ++i) {
      maps += ", " + mapOf(i, false);
      values += ", " + valueOf(i);
      types += ", " + typeOf(i);
      scalars += cat(", %", inputs[i].name, "_i: ", spell(inputs[i].type));
    }
    return cat(empty("init", type), "  ", valueOf(output()), " = linalg.generic {indexing_maps = [",
               maps, ", ", mapOf(output(), false), "], iterator_types = [", iterators(), "]} ins(",
               values, " : ", types, ") outs(", own("init"), " : ", type, ") {\n  ^bb0(", scalars,
               ", %unused: ", spell(workload.out), "):\n", ScalarText(workload).epilogue(),
               "  } -> ", type, '\n');
  }

  std::string suffix;
};

std::string functionText(const std::string &name, const std::vector<std::string> &arguments,
                         const std::string &body, const std::string &result) {
  return cat("func.func @", name, '(', join(arguments), ") -> ", result, " {\n", body,
             "  return %out : ", result, "\n}\n");
}

} // namespace

std::string generatedText(const Matmul &workload, bool generics) {
  std::vector<std::string> arguments;
  std::string body, result;
  for (size_t number = 0; const Product &layer : productsOf(workload)) {
    ProductText product(layer, workload.layers.empty() ? "" : cat(number));
    for (size_t i = number++ > 0; i < product.output(); ++i)
      arguments.push_back(cat(product.valueOf(i), ": ", product.typeOf(i)));
    body += product.text(generics);
    result = product.typeOf(product.output());
  }
  return functionText(workload.layers.empty() ? "matmul" : "mlp", arguments, body, result);
}

} // namespace lh
