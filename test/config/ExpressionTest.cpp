#include "expr/Expression.h"
#include "Catch.h"
#include "config/WorkloadKeys.h"
#include "config/WorkloadSlots.h"

using namespace lh;

namespace {

struct Fixture {
  Fixture() {
    env.borrow(workload);
    env.set(slot::Arch, {{"cores", 20}});
    scope.define("twice", {}, node("2 * half"));
    scope.define("half", {}, node("m / 2"));
    scope.define("loop", {}, node("loop + 1"));
  }
  static Node node(const std::string &text) { return scalarNode(text, {"s.yaml", 3, 7}); }
  Json value(const std::string &text) { return Expression(node(text), scope).evaluate(env); }

  Patch workload = patchOf({.m = 7, .n = 16, .k = 32, .postOps = {{PostOp::Kind::Scale, 0.5}}});
  Scope scope = scheduleScope();
  Env env{slot::FirstParam};
};

} // namespace

TEST_CASE_METHOD(Fixture, "expressions") {
  const std::vector<std::pair<std::string, Json>> cases = {
      {"1 + 2 * 3 - -4", 11},
      {"7 / 2", 3},
      {"7 / 2.0", 3.5},
      {"twice", 6},
      {"sizes[2] % 5", 2},
      {"workload.m < n && !(k == 3) || 1 / 0", true},
      {"not m > 9 and n > 9", true},
      {"m > 9 ? 'big' : m > 3 ? 'mid' : 'small'", "mid"},
      {"dtypes.a in [bf16, FP16]", true},
      {"'scale' in post_ops", true},
      {"needs_floats(post_ops)", true},
      {"arch.cores * bytes(dtypes.out)", 80},
      {"[min(sizes), max(m, 9), ceil_div(m, 2), round_up(m, 4), abs(-3), len(sizes)]",
       {7, 9, 4, 8, 3, 3}},
      {"pairs(2 * [1, 2], [5])", {{2, 5}, {4, 5}}},
      {"is_pow2(n) && !is_pow2(0)", true}};
  for (const auto &[text, expected] : cases) {
    INFO(text);
    CHECK(value(text) == expected);
  }
}

TEST_CASE_METHOD(Fixture, "a fault in an expression has its place and cause") {
  CHECK_FAILS(value("halve"),
              "2: s.yaml:3:7: in 'halve': unknown name 'halve'; did you mean 'half'?");
  CHECK_FAILS(value("m = 7"), "compare with ==");
  CHECK_FAILS(value("1 < m < 9"), "comparisons do not chain");
  CHECK_FAILS(value("m % (n - 16)"), "s.yaml:3:7: in this expression: division by zero");
  CHECK_FAILS(value("sizes[3]"), "there is no item 3");
  CHECK_FAILS(value("sizes == 7"), "a list on both sides");
  CHECK_FAILS(value("4e9 * 4e9"), "does not fit in 64 bits");
  CHECK_FAILS(value("arch.coers"), "no key \"coers\"");
  CHECK_FAILS(value("loop"), "in terms of itself");
  CHECK_FAILS(value("min()"), "takes 1 argument");
  CHECK_FAILS(value(std::string(500, '(')), "limit of 64 levels");
}

TEST_CASE_METHOD(Fixture, "a template is filled in, and knows its lines") {
  CHECK(Template(node("a ${m} b ${sizes}"), scope).render(env) == "a 7 b [7, 16, 32]");
  CHECK_FAILS(Template(node("one\n  ${mm}"), scope), "s.yaml:4:11:");
  CHECK_FAILS(Template(node("${m"), scope), "has no '}'");
}
