// What the compiled reference makes of each kind of op, on numbers that can be followed by hand.

#include "Catch.h"
#include "measure/CompiledReference.h"
#include "measure/Inputs.h"
#include "measure/Payloads.h"

#include <cmath>

using namespace lh;
using testing::Payload;

namespace {

using Numbers = std::vector<double>;

Tensor tensorOf(const TensorSpec &spec, const Numbers &values) {
  Tensor tensor(spec);
  for (int64_t i = 0; i < spec.elements(); ++i)
    tensor.set(i, values[i % values.size()]);
  return tensor;
}

/// A payload's first result for some inputs. A list that is too short is repeated.
struct Outcome {
  Outcome(const std::string &text, const std::vector<Numbers> &values, size_t result = 0) {
    Payload payload(text);
    Tensors inputs;
    for (const TensorSpec &spec : payload.workload.inputs())
      inputs.push_back(tensorOf(spec, values.at(inputs.size())));
    reference = payload.run(inputs).at(result);
  }

  std::string expected() const {
    std::vector<std::string> words;
    words.reserve(reference->expected.spec.elements());
    for (int64_t i = 0; i < reference->expected.spec.elements(); ++i)
      words.push_back(replaceAll(cat(reference->expected.get(i)), "-nan", "nan"));
    return join(words, " ");
  }
  CheckResult judge(const Numbers &output) const {
    return check(tensorOf(reference->expected.spec, output), *reference);
  }
  bool passes(const Numbers &output) const { return judge(output).failure.empty(); }

  std::optional<Reference> reference;
};

/// `body` makes %r from %x and %y, which are tensors of that many elements.
std::string elementwise(int count, const std::string &in, const std::string &out,
                        const std::string &body) {
  std::string from = cat("tensor<", count, 'x', in, '>'), to = cat("tensor<", count, 'x', out, '>');
  return cat("func.func @f(%a: ", from, ", %b: ", from, ") -> ", to,
             " {\n%e = tensor.empty() : ", to, "\n%o = linalg.map ins(%a, %b : ", from, ", ", from,
             ") outs(%e : ", to, ") (%x: ", in, ", %y: ", in, ", %z: ", out, ") {\n", body,
             "\nlinalg.yield %r : ", out, "\n}\nreturn %o : ", to, "\n}");
}

/// `body` makes the tensor %r from %sums, the 1 x n product of %a and %b, and from %c.
std::string afterProduct(int k, int n, const std::string &body) {
  return replaceAll(replaceAll(replaceAll(R"(
    func.func @f(%a: tensor<1xKKxf32>, %b: tensor<KKxNNxf32>, %c: tensor<1xNNxf32>) -> tensor<1xNNxf32> {
      %zero = arith.constant dense<0.0> : tensor<1xNNxf32>
      %sums = linalg.matmul ins(%a, %b : tensor<1xKKxf32>, tensor<KKxNNxf32>) outs(%zero : tensor<1xNNxf32>) -> tensor<1xNNxf32>
      BODY : tensor<1xNNxf32>
      return %r : tensor<1xNNxf32>
    })",
                                          "BODY", body),
                               "KK", cat(k)),
                    "NN", cat(n));
}

constexpr auto gather = R"(
  func.func @f(%table: tensor<?xf32>, %at: tensor<3xi64>) -> tensor<3xf32> {
    %e = tensor.empty() : tensor<3xf32>
    %o = linalg.map ins(%at : tensor<3xi64>) outs(%e : tensor<3xf32>) (%i: i64, %unused: f32) {
      %index = arith.index_cast %i : i64 to index
      %x = tensor.extract %table[%index] : tensor<?xf32>
      linalg.yield %x : f32
    }
    return %o : tensor<3xf32>
  })";

} // namespace

TEST_CASE("a rounding mode is kept") {
  auto rounded = [](const std::string &mode) {
    return Outcome(
        elementwise(4, "f32", "f16", cat("%r = arith.truncf %x ", mode, " : f32 to f16")),
        {{65520, -65520, 2049, -2049.5}, {0}});
  };
  CHECK(rounded("").expected() == "inf -inf 2048 -2050");
  CHECK(rounded("toward_zero").expected() == "65504 -65504 2048 -2048");
  CHECK(rounded("downward").expected() == "65504 -inf 2048 -2050");
  CHECK(rounded("upward").expected() == "inf -65504 2050 -2048");
  CHECK(rounded("to_nearest_away").expected() == "inf -inf 2050 -2050");
  CHECK(!rounded("toward_zero").passes({HUGE_VAL, -65504, 2048, -2048}));
  CHECK(!rounded("").passes({HUGE_VAL, -HUGE_VAL, 2048, -2048}));
}

TEST_CASE("integers wrap where the payload says, and keep all 64 bits") {
  auto product = [](const std::string &term) {
    return cat(R"(func.func @f(%a: tensor<2xi8>, %b: tensor<2xi8>) -> tensor<i32> {
      %zero = arith.constant dense<0> : tensor<i32>
      %r = linalg.generic {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
                           iterator_types = ["reduction"]}
          ins(%a, %b : tensor<2xi8>, tensor<2xi8>) outs(%zero : tensor<i32>) {
      ^bb0(%x: i8, %y: i8, %sum: i32):)",
               term, "\n%s = arith.addi %sum, %t : i32\nlinalg.yield %s : i32\n} -> tensor<i32>\n",
               "return %r : tensor<i32>\n}");
  };
  auto widenedBy = [&](const std::string &op) {
    return product(cat("%u = arith.", op, " %x : i8 to i32\n%v = arith.", op,
                       " %y : i8 to i32\n%t = arith.muli %u, %v : i32"));
  };
  CHECK(Outcome(product("%p = arith.muli %x, %y : i8\n%t = arith.extsi %p : i8 to i32"),
                {{5, 0}, {43, 0}})
            .expected() == "-41");
  CHECK(Outcome(widenedBy("extsi"), {{5, -1}, {43, 2}}).expected() == "213");
  CHECK(Outcome(widenedBy("extui"), {{5, -1}, {43, 2}}).expected() == "725");

  Outcome large(elementwise(1, "i64", "i64", "%r = arith.addi %x, %y : i64"), {{0x1p60}, {1}});
  CHECK(large.reference->expected.integer(0) == (int64_t{1} << 60) + 1);
  CHECK(!large.passes({0x1p60}));
}

TEST_CASE("every small float is read, and turned into its bits") {
  for (auto [type, bits] : {std::pair("f8E4M3FN", 8), {"f8E5M2", 8}, {"f16", 16}, {"bf16", 16}}) {
    Payload widen(
        elementwise(1 << bits, type, "f32", cat("%r = arith.extf %x : ", type, " to f32")));
    Payload cast(elementwise(1 << bits, type, cat('i', bits),
                             cat("%r = arith.bitcast %x : ", type, " to i", bits)));
    Tensor all(widen.workload.inputs()[0]);
    for (int i = 0; i < 1 << bits; ++i)
      all.setInteger(i, i);
    Tensor wide = widen.run({all, all})[0].expected, same = cast.run({all, all})[0].expected;
    int wrong = 0;
    for (int i = 0; i < 1 << bits; ++i)
      wrong += std::isnan(all.get(i))
                   ? !std::isnan(wide.get(i))
                   : wide.get(i) != all.get(i) || same.integer(i) != all.integer(i);
    INFO(type);
    CHECK(wrong == 0);
  }
}

TEST_CASE("a right NaN, infinity or subnormal passes, and a wrong one fails") {
  Outcome root(afterProduct(2, 2, "%r = math.sqrt %sums"), {{0.1, 0.3}, {-1, 1, -2, 2}, {0}});
  CHECK(root.passes({NAN, std::sqrt(0.7F)}));
  CHECK(!root.passes({0, std::sqrt(0.7F)}));
  CHECK(!root.passes({NAN, NAN}));

  Outcome tiny(afterProduct(2, 1, "%r = arith.addf %sums, %c"), {{1e-21}, {3e-21, 4e-21}, {0}});
  CHECK(tiny.passes({1e-21F * 3e-21F + 1e-21F * 4e-21F}));
  CHECK(!tiny.passes({3e-42}));

  Outcome masked(
      afterProduct(2, 2, "%m = arith.addf %sums, %c : tensor<1x2xf32>\n%r = math.exp %m"),
      {{0.1}, {1, 1, -1, -1}, {-HUGE_VAL, 0}});
  CHECK(masked.passes({0, 1}));
  CHECK(!masked.passes({1e-30, 1}));

  Outcome sigmoid(elementwise(3, "f32", "f32",
                              "%p = math.exp %x : f32\n%d = arith.addf %p, %y : f32\n"
                              "%r = arith.divf %y, %d : f32"),
                  {{100, 1000, -1000}, {1}});
  CHECK(sigmoid.judge({0, 0, 1}).undecided == 0);
  CHECK(sigmoid.passes({0, 0, 1}));
}

TEST_CASE("one large value widens no other element's bound") {
  Outcome outcome(afterProduct(512, 3, "%r = arith.addf %sums, %c"), {{0.01}, {0.3}, {0, -1e9, 0}});
  CHECK(outcome.passes({1.536, -1e9, 1.536}));
  CHECK(outcome.judge({0.768, -1e9, 1.533}).mismatches == 2);
}

TEST_CASE("the bound shrinks with the data") {
  for (double scale : {1e-12, 1.0, 1e12}) {
    Outcome outcome(afterProduct(64, 1, "%r = arith.mulf %sums, %c"), {{0.1}, {0.1}, {scale}});
    CHECK(outcome.passes({0.64 * scale}));
    CHECK(!outcome.passes({0.6401 * scale}));
  }
}

TEST_CASE("the error of a row's maximum counts only where it does not cancel") {
  auto outcome = [](const std::string &result) {
    return Outcome(cat(R"(func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
      %narrow = arith.truncf %x : tensor<2xf32> to tensor<2xbf16>
      %wide = arith.extf %narrow : tensor<2xbf16> to tensor<2xf32>
      %e = tensor.empty() : tensor<2xf32>
      %least = arith.constant dense<0xFF800000> : tensor<f32>
      %zero = arith.constant dense<0.0> : tensor<f32>
      %most = linalg.reduce {arith.maximumf} ins(%wide : tensor<2xf32>) outs(%least : tensor<f32>) dimensions = [0]
      %mosts = linalg.broadcast ins(%most : tensor<f32>) outs(%e : tensor<2xf32>) dimensions = [0]
      %exact = arith.constant dense<[99.0, 100.0]> : tensor<2xf32>
      %shifted = arith.subf %exact, %mosts : tensor<2xf32>
      %powers = math.exp %shifted : tensor<2xf32>
      %sum = linalg.reduce {arith.addf} ins(%powers : tensor<2xf32>) outs(%zero : tensor<f32>) dimensions = [0]
      %sums = linalg.broadcast ins(%sum : tensor<f32>) outs(%e : tensor<2xf32>) dimensions = [0]
      %shares = arith.divf %powers, %sums : tensor<2xf32>
      return )",
                       result, " : tensor<2xf32>\n}"),
                   {{1, 100.2}});
  };
  CHECK(outcome("%shares").passes({0.2689414, 0.7310586}));
  CHECK(!outcome("%shares").passes({0.269, 0.731}));
  CHECK(outcome("%powers").passes({std::exp(-1), 1}));
  CHECK(outcome("%powers").passes({std::exp(-1.2), std::exp(-0.2)}));
}

TEST_CASE("attention may round its powers before it divides them by their sum") {
  const std::string attention = R"(
    func.func @f(%scores: tensor<1x33xf32>, %v: tensor<33x1xbf16>) -> tensor<1x1xf32> {
      %zero = arith.constant dense<0.0> : tensor<1x1xf32>
      %e = tensor.empty() : tensor<1x33xf32>
      %weights = linalg.softmax dimension(1) ins(%scores : tensor<1x33xf32>)
                                outs(%e : tensor<1x33xf32>) -> tensor<1x33xf32>
      %r = linalg.matmul ins(%weights, %v : tensor<1x33xf32>, tensor<33x1xbf16>)
                         outs(%zero : tensor<1x1xf32>) -> tensor<1x1xf32>
      return %r : tensor<1x1xf32>
    })";
  // The weights are just under 1/32, where bf16 is finest. The powers are just over a half, where
  // it is coarsest: all round to 17/32, and the values give each error the same sign.
  Numbers scores = {0}, values = {0};
  for (int key = 0; key < 32; ++key) {
    values.push_back(key % 2 == 0 ? 1 : -1);
    scores.push_back(std::log(17.0 / 32 + values.back() / 1024));
  }
  CHECK(Outcome(attention, {scores, values}).passes({0}));
  CHECK_FALSE(Outcome(attention, {scores, values}).passes({-0.001}));
}

TEST_CASE("a call that is too close may go either way, and no other") {
  // 0.1 * 3 is within a rounding of the f32 that is nearest to 0.3.
  const std::string product = "%c = arith.constant 0.1 : f32\n%p = arith.mulf %x, %c : f32\n";
  Outcome above(elementwise(2, "f32", "i1", product + "%r = arith.cmpf ogt, %p, %y : f32"),
                {{3, 4}, {0.3}});
  CHECK(above.passes({0, 1}));
  CHECK(above.passes({1, 1}));
  CHECK(!above.passes({1, 0}));

  Outcome whole(elementwise(2, "f32", "i32", product + "%r = arith.fptosi %p : f32 to i32"),
                {{70, 75}, {0}});
  CHECK(whole.passes({6, 7}));
  CHECK(whole.passes({7, 7}));
  CHECK(!whole.passes({7, 6}));
}

TEST_CASE("the check says where it proves little") {
  const std::string relu = afterProduct(2, 2, "%r = arith.maximumf %sums, %zero");
  CHECK(Outcome(relu, {{1}, {-1}, {0}}).judge({0}).weak == "every right value of 'out' is 0");
  CHECK(Outcome(relu, {{1}, {1, 2}, {0}}).judge({2, 4}).weak.empty());
  Outcome cancelled(afterProduct(2, 2, "%r = arith.addf %sums, %c"),
                    {{0.1}, {1e8, 2e8, -1e8, -2e8}, {1, 2}});
  CHECK_HAS(cancelled.judge({1, 2}).weak, "rounding alone could change 100% of 'out'");
}

TEST_CASE("what the payload does not take is an error that names the input and the line") {
  CHECK(Outcome(gather, {{10, 11, 12, 13, 14}, {4, 0, 2}}).expected() == "14 10 12");
  for (double index : {-1, 5})
    CHECK_FAILS(Outcome(gather, {{1}, {index}}),
                "payload.mlir:6:12: with the input 'arg1', 'tensor.extract' fails");
  const std::string division = elementwise(1, "i32", "i32", "%r = arith.divsi %x, %y : i32");
  CHECK_FAILS(Outcome(division, {{1}, {0}}),
              "4:6: with the input 'arg1', an integer is divided by zero");
  CHECK_FAILS(Outcome(division, {{-0x1p31}, {-1}}), "the inputs 'arg0', 'arg1', the least integer");

  // So many are shared out among threads.
  CHECK_FAILS(
      Outcome(elementwise(1 << 17, "i32", "i32", "%r = arith.remui %x, %y : i32"), {{1}, {3, 0}}),
      "divided by zero");

  Payload never(elementwise(4, "f32", "f32",
                            "%r = arith.addf %x, %y : f32\n%same = arith.cmpf oeq, %x, %r : f32\n"
                            "cf.assert %same, \"y must be 0\""));
  CHECK(
      errorOf([&] { Problem::generated(never.workload, never.program); })
          .starts_with(
              "2: payload.mlir:6:1: with the inputs 'arg0', 'arg1', an assert fails: y must be 0"));
}

TEST_CASE("inputs are drawn as their uses need") {
  Payload lookUp(gather);
  CHECK(lookUp.workload.declared.inputs[1].draw == Json{{"from", 0}, {"to", "(size) - 1"}});
  for (const Tensors &inputs : {checkInputs(lookUp.workload, 1), timingInputs(lookUp.workload)})
    CHECK_NOTHROW(lookUp.run(inputs));

  Payload norm(
      elementwise(64, "f32", "f32", "%s = math.rsqrt %y : f32\n%r = arith.mulf %x, %s : f32"));
  CHECK(norm.workload.declared.inputs[0].draw.is_null());
  CHECK(norm.workload.declared.inputs[1].draw["from"] > 0);

  Payload product(afterProduct(4096, 8, "%r = arith.maximumf %sums, %c"));
  Problem problem = Problem::generated(product.workload, product.program);
  CHECK(check(problem.references[0].expected, problem.references[0]).exact);

  Workload ends = lookUp.workload;
  ends.declared.inputs[1].draw = {{"from", 0}, {"to", "size * 100"}, {"sorted", true}};
  Tensor drawn = timingInputs(ends)[1];
  CHECK((drawn.get(0) <= drawn.get(1) && drawn.get(1) <= 500 && drawn.get(2) == 500));
}

TEST_CASE("a product whose rows pick their weights") {
  constexpr auto text = R"(
    func.func @f(%a: tensor<5x2xf32>, %b: tensor<3x2x2xf32>, %groups: tensor<5xi32>) -> tensor<5x2xf32> {
      %zero = arith.constant dense<0.0> : tensor<5x2xf32>
      %r = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
          affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (m)>, affine_map<(m, n, k) -> (m, n)>]}
          ins(%a, %groups : tensor<5x2xf32>, tensor<5xi32>) outs(%zero : tensor<5x2xf32>) {
      ^bb0(%x: f32, %group: i32, %sum: f32):
        %g = arith.index_cast %group : i32 to index
        %n = linalg.index 1 : index
        %k = linalg.index 2 : index
        %w = tensor.extract %b[%g, %n, %k] : tensor<3x2x2xf32>
        %p = arith.mulf %x, %w : f32
        %s = arith.addf %sum, %p : f32
        linalg.yield %s : f32
      } -> tensor<5x2xf32>
      return %r : tensor<5x2xf32>
    })";
  const Numbers a = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, b = {1, 0, 0, 1, 1, 1, 2, 2, 0, 1, -1, 0};
  CHECK(Outcome(text, {a, b, {0, 0, 2, 1, 1}}).expected() == "1 2 3 4 6 -5 15 30 19 38");
  CHECK_FAILS(Outcome(text, {a, b, {0, 0, 2, 1, 3}}),
              "with the input 'arg2', 'tensor.extract' fails");
}

TEST_CASE("loops, branches, scalars and memrefs") {
  constexpr auto text = R"(
    func.func @f(%x: memref<?xf16>, %limit: f32, %running: memref<?xf32>) -> (f32, index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %size = memref.dim %x, %c0 : memref<?xf16>
      %start = memref.load %running[%c0] : memref<?xf32>
      %total = scf.for %i = %c0 to %size step %c1 iter_args(%sum = %start) -> f32 {
        %narrow = memref.load %x[%i] : memref<?xf16>
        %term = arith.extf %narrow : f16 to f32
        %large = arith.cmpf ogt, %term, %limit : f32
        %next = scf.if %large -> f32 {
          scf.yield %sum : f32
        } else {
          %more = arith.addf %sum, %term : f32
          scf.yield %more : f32
        }
        memref.store %next, %running[%i] : memref<?xf32>
        scf.yield %next : f32
      }
      %left, %steps = scf.while (%rest = %total, %n = %c0) : (f32, index) -> (f32, index) {
        %goOn = arith.cmpf ogt, %rest, %limit : f32
        scf.condition(%goOn) %rest, %n : f32, index
      } do {
      ^bb0(%rest: f32, %n: index):
        %less = arith.subf %rest, %limit : f32
        %later = arith.addi %n, %c1 : index
        scf.yield %less, %later : f32, index
      }
      return %left, %steps : f32, index
    })";
  const std::vector<Numbers> inputs = {{1, 2, 9, 3, 4}, {8}, {100}};
  CHECK(Outcome(text, inputs, 0).expected() == "6");
  CHECK(Outcome(text, inputs, 1).expected() == "13");
  CHECK(Outcome(text, inputs, 2).expected() == "101 103 103 106 110");
  CHECK(Outcome(text, inputs, 2).judge({101, 103, 103, 106, 110}).exact);
}

TEST_CASE("tensor ops, constants and composite ops") {
  constexpr auto text = R"(
    func.func @f(%x: tensor<2x3xf32>) -> (tensor<1x2x2x2xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<7xf32>, tensor<0xf32>, tensor<2x3xf32>) {
      %nine = arith.constant 9.0 : f32
      %tiles = tensor.empty() : tensor<1x2x2x2xf32>
      %packed = linalg.pack %x padding_value(%nine : f32) inner_dims_pos = [0, 1] inner_tiles = [2, 2]
          into %tiles : tensor<2x3xf32> -> tensor<1x2x2x2xf32>
      %e = tensor.empty() : tensor<2x3xf32>
      %back = linalg.unpack %packed inner_dims_pos = [0, 1] inner_tiles = [2, 2]
          into %e : tensor<1x2x2x2xf32> -> tensor<2x3xf32>
      %logs = math.log %x : tensor<2x3xf32>
      %shares = linalg.softmax dimension(0) ins(%logs : tensor<2x3xf32>) outs(%e : tensor<2x3xf32>) -> tensor<2x3xf32>
      %column = tensor.extract_slice %x[0, 1] [2, 1] [1, 1] : tensor<2x3xf32> to tensor<2xf32>
      %padded = tensor.pad %column low[1] high[0] {
      ^bb0(%i: index):
        tensor.yield %nine : f32
      } : tensor<2xf32> to tensor<3xf32>
      %listed = arith.constant dense<[0.5, -2.0]> : tensor<2xbf16>
      %wide = arith.extf %listed : tensor<2xbf16> to tensor<2xf32>
      %stored = arith.constant dense_resource<weights> : tensor<2xf32>
      %all = tensor.concat dim(0) %padded, %wide, %stored : (tensor<3xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<7xf32>
      %none = tensor.empty() : tensor<0xf32>
      return %packed, %back, %shares, %all, %none, %x
          : tensor<1x2x2x2xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<7xf32>, tensor<0xf32>, tensor<2x3xf32>
    }
    {-# dialect_resources: {builtin: {weights: "0x040000000000803F00004040"}} #-})";
  const std::vector<std::string> wanted = {
      "1 2 3 2 3 9 12 9", "1 2 3 3 2 12", "0.25 0.5 0.2 0.75 0.5 0.8", "9 2 2 0.5 -2 1 3", "",
      "1 2 3 3 2 12"};
  for (size_t i = 0; i < wanted.size(); ++i)
    CHECK(Outcome(text, {{1, 2, 3, 3, 2, 12}}, i).expected() == wanted[i]);
}

TEST_CASE("an op that has no reference is refused at its line") {
  CHECK_FAILS(Payload(R"(func.func @f(%x: memref<4xf32>) -> f32 {
      %c0 = arith.constant 0 : index
      %v = vector.load %x[%c0] : memref<4xf32>, vector<4xf32>
      %r = vector.reduction <add>, %v : vector<4xf32> into f32
      return %r : f32
    })"),
              "2: /some/where/payload.mlir:3:12: the check has no reference for 'vector.load'");
}
