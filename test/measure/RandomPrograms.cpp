#include "measure/RandomPrograms.h"

#include "support/Numbers.h"
#include "support/Text.h"

#include <iomanip>

namespace lh::testing {
namespace {

struct Array {
  std::string name, element;
  std::vector<int64_t> shape;

  std::string type() const { return cat("tensor<", join(shape, "x"), 'x', element, '>'); }
};

/// An array, and where a generic reads it.
struct Read {
  Array array;
  std::string at;
};

class Network {
public:
  Network(uint64_t seed, const std::string &dtype) : random(seed), dtype(dtype) {
    random.next(); // keeps each seed to the program that the tests were chosen by
    rows = size(8, 40);
    Array x = random.below(6) == 0 ? embedding() : input({rows, size(16, 100)});
    using Layer = Array (Network::*)(const Array &);
    const std::vector<Layer> layers = {&Network::dense,     &Network::gated,     &Network::rmsNorm,
                                       &Network::layerNorm, &Network::attention, &Network::residual,
                                       &Network::convolve,  &Network::pool};
    for (int64_t depth = size(1, 4); depth > 0; --depth)
      x = (this->*layers[random.below(layers.size())])(x);
    if (random.below(4) == 0)
      x = random.below(2) == 0 ? softmax(x) : scaled(x, dtype == "f16" ? 0.01 : 1e-8);
    text = cat("func.func @network(", join(arguments), ") -> ", x.type(), " {\n", text, "return ",
               x.name, " : ", x.type(), "\n}\n");
  }

  std::string text;

private:
  int64_t size(int64_t least, int64_t most) { return least + random.below(most - least + 1); }

  Array input(std::vector<int64_t> shape, const std::string &element = "") {
    Array array{cat("%in", arguments.size()), element.empty() ? dtype : element, std::move(shape)};
    arguments.push_back(cat(array.name, ": ", array.type()));
    return array;
  }

  static std::string constant(const std::string &name, double value) {
    return cat(name, " = arith.constant ", std::scientific, std::setprecision(8), value,
               " : f32\n");
  }

  /// `body` makes the f32 %r from %x0, %x1 and so on, which are widened to f32. With a `start` it
  /// reduces over k, and %so_far is an f32. The loops are i, j and k.
  Array generic(const std::vector<Read> &reads, Array result, const std::string &body,
                const std::string &start = "", const std::string &tail = "") {
    result.name = cat("%v", count++);
    std::string init = result.name + ".init", scalars, widening;
    text += start.empty()
                ? cat(init, " = tensor.empty() : ", result.type(), '\n')
                : cat(init, " = arith.constant dense<", start, "> : ", result.type(), '\n');
    std::vector<std::string> loops = {"i"}, kinds = {"\"parallel\""}, maps, names, types;
    if (result.shape.size() == 2) {
      loops.emplace_back("j");
      kinds.push_back(kinds.front());
    }
    std::string ofResult = join(loops);
    if (!start.empty()) {
      loops.emplace_back("k");
      kinds.emplace_back("\"reduction\"");
    }
    auto mapTo = [&](const std::string &at) {
      return cat("affine_map<(", join(loops), ") -> (", at, ")>");
    };
    for (const auto &[array, at] : reads) {
      bool narrow = array.element.ends_with("f16");
      std::string name = cat("%x", maps.size());
      scalars += cat(name, narrow ? ".narrow: " : ": ", array.element, ", ");
      if (narrow)
        widening += cat(name, " = arith.extf ", name, ".narrow : ", array.element, " to f32\n");
      maps.push_back(mapTo(at));
      names.push_back(array.name);
      types.push_back(array.type());
    }
    std::string ending = result.element == "f32" ? "linalg.yield %r"
                                                 : cat("%narrow = arith.truncf %r : f32 to ", dtype,
                                                       "\nlinalg.yield %narrow");
    text += cat(result.name, " = linalg.generic {indexing_maps = [", join(maps), ", ",
                mapTo(ofResult), "], iterator_types = [", join(kinds), "]} ins(", join(names),
                " : ", join(types), ") outs(", init, " : ", result.type(), ") {\n^bb0(", scalars,
                "%so_far: ", result.element, "):\n", widening, body, '\n', ending, " : ",
                result.element, "\n} -> ", result.type(), tail, '\n');
    return result;
  }

  Array map(const Array &x, std::vector<Read> others, const std::string &body,
            const std::string &element = "") {
    others.insert(others.begin(), {x, "i, j"});
    return generic(others, {"", element.empty() ? dtype : element, x.shape}, body);
  }

  Array sumOfProducts(const Read &a, const Read &b, int64_t columns) {
    return generic({a, b}, {"", "f32", {rows, columns}},
                   "%p = arith.mulf %x0, %x1 : f32\n%r = arith.addf %so_far, %p : f32", "0.0");
  }

  Array linear(const Array &x, int64_t columns) {
    return sumOfProducts({x, "i, k"}, {input({columns, x.shape[1]}), "j, k"}, columns);
  }

  Read rowSum(const Array &x) {
    return {
        generic({{x, "i, k"}}, {"", "f32", {rows}}, "%r = arith.addf %so_far, %x0 : f32", "0.0"),
        "i"};
  }

  Read perColumn(const Array &x) { return {input({x.shape[1]}), "j"}; }
  Array biased(const Array &x) { return map(x, {perColumn(x)}, "%r = arith.addf %x0, %x1 : f32"); }

  Array scaled(const Array &x, double factor) {
    return map(x, {}, constant("%c", factor) + "%r = arith.mulf %x0, %c : f32");
  }

  Array activated(const Array &x) {
    const std::vector<std::string> bodies = {
        constant("%zero", 0) + "%r = arith.maximumf %x0, %zero : f32", "%r = math.tanh %x0 : f32",
        constant("%one", 1) + "%n = arith.negf %x0 : f32\n%e = math.exp %n : f32\n"
                              "%d = arith.addf %e, %one : f32\n%r = arith.divf %x0, %d : f32",
        constant("%one", 1) + constant("%c", 0.70710678) +
            "%s = arith.mulf %x0, %c : f32\n%e = math.erf %s : f32\n"
            "%g = arith.addf %e, %one : f32\n%r = arith.mulf %x0, %g : f32"};
    return map(x, {}, bodies[random.below(bodies.size())]);
  }

  Array embedding() {
    Array table = input({size(20, 50), size(16, 100)});
    std::string load =
        cat("%row = arith.index_cast %x0 : i64 to index\n%column = linalg.index 1 : index\n",
            dtype == "f32" ? "%r" : "%e", " = tensor.extract ", table.name,
            "[%row, %column] : ", table.type());
    return generic({{input({rows}, "i64"), "i"}}, {"", dtype, {rows, table.shape[1]}},
                   dtype == "f32" ? load : cat(load, "\n%r = arith.extf %e : ", dtype, " to f32"));
  }

  Array dense(const Array &x) { return activated(biased(linear(x, size(16, 100)))); }

  Array gated(const Array &x) {
    int64_t columns = size(16, 100);
    Array gate = activated(linear(x, columns));
    return map(gate, {{linear(x, columns), "i, j"}}, "%r = arith.mulf %x0, %x1 : f32");
  }

  Array residual(const Array &x) {
    return map(x, {{linear(dense(x), x.shape[1]), "i, j"}}, "%r = arith.addf %x0, %x1 : f32");
  }

  Array rmsNorm(const Array &x) {
    Read squares = rowSum(map(x, {}, "%r = arith.mulf %x0, %x0 : f32", "f32"));
    return biased(
        map(x, {squares, perColumn(x)},
            constant("%n", static_cast<double>(x.shape[1])) +
                "%tiny = arith.constant 1.0e-6 : f32 loc(\"neutral\")\n"
                "%m = arith.divf %x1, %n : f32\n%v = arith.addf %m, %tiny : f32 loc(\"neutral\")\n"
                "%s = math.rsqrt %v : f32\n%y = arith.mulf %x0, %s : f32\n"
                "%r = arith.mulf %y, %x2 : f32"));
  }

  Array layerNorm(const Array &x) {
    return rmsNorm(map(x, {rowSum(x)},
                       constant("%n", static_cast<double>(x.shape[1])) +
                           "%m = arith.divf %x1, %n : f32\n%r = arith.subf %x0, %m : f32",
                       "f32"));
  }

  Array softmax(const Array &x) {
    Array most = generic({{x, "i, k"}}, {"", "f32", {rows}},
                         "%r = arith.maximumf %so_far, %x0 : f32 loc(\"neutral\")", "0xFF800000",
                         " loc(\"neutral\")");
    Array powers =
        map(x, {{most, "i"}},
            "%d = arith.subf %x0, %x1 : f32 loc(\"neutral\")\n%r = math.exp %d : f32", "f32");
    return map(powers, {rowSum(powers)}, "%r = arith.divf %x0, %x1 : f32");
  }

  Array attention(const Array &x) {
    int64_t keys = size(16, 100), columns = size(16, 100);
    Array shares = softmax(scaled(linear(x, keys), 0.125));
    return sumOfProducts({shares, "i, k"}, {input({keys, columns}), "k, j"}, columns);
  }

  Array convolve(const Array &x) {
    int64_t taps = size(2, 4);
    return biased(sumOfProducts({x, "i, j + k"}, {input({taps}), "k"}, x.shape[1] - taps + 1));
  }

  Array pool(const Array &x) {
    Array window{cat("%v", count++), "f32", {3}};
    text += cat(window.name, " = tensor.empty() : ", window.type(), '\n');
    return biased(generic({{x, "i, j + k"}, {window, "k"}}, {"", "f32", {rows, x.shape[1] - 2}},
                          "%r = arith.maximumf %so_far, %x0 : f32", "0xFF800000"));
  }

  Random random;
  std::string dtype;
  int64_t rows = 0, count = 0;
  std::vector<std::string> arguments;
};

} // namespace

std::string randomProgram(uint64_t seed, const std::string &dtype) {
  return Network(seed, dtype).text;
}

} // namespace lh::testing
