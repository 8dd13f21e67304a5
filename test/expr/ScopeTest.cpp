#include "Catch.h"
#include "expr/Expression.h"
#include "expr/Formula.h"

using namespace lh;

namespace {

struct TwoSizes {
  TwoSizes() {
    env.set(rows, 6);
    env.set(columns, 10);
    env.set(kernel, {{"kind", "rows"}});
  }
  Expression parse(const std::string &text) { return {ExpressionText{text, {"f", 1, 1}}, scope}; }

  Scope scope;
  int rows = scope.addSlot("rows", {}), columns = scope.addSlot("columns", {});
  int kernel = scope.addSlot("kernel", {});
  Env env{scope.slotCount()};
};

} // namespace

TEST_CASE("a new scope has no names") {
  Scope scope;
  CHECK(scope.slotCount() == 0);
  CHECK_FAILS(Expression(ExpressionText{"f16"}, scope), "unknown name 'f16'");
  CHECK(Expression(ExpressionText{"max(1, 2)"}, scope).evaluate(Env(0)) == 2);
}

TEST_CASE_METHOD(TwoSizes, "an alias changes later expressions of its own scope") {
  scope.alias("size", rows);
  scope.define("twice", {}, {"2 * size"});
  Expression before = parse("twice");
  Scope copy = scope;
  scope.alias("size", columns);
  CHECK(before.evaluate(env) == 12);
  CHECK(parse("twice").evaluate(env) == 20);
  CHECK(Expression(ExpressionText{"twice"}, copy).evaluate(env) == 12);
  scope.alias("twice", rows);
  CHECK(parse("twice").evaluate(env) == 6);
}

TEST_CASE_METHOD(TwoSizes, "any slot can be a map") {
  CHECK_FAILS(parse("kernel.kind"), "unknown name");
  scope.declareMap(kernel, "the kernel");
  CHECK(parse("kernel.kind").evaluate(env) == "rows");
  CHECK_FAILS(parse("kernel.sort").evaluate(env), "the kernel has no key \"sort\"");
}

TEST_CASE_METHOD(TwoSizes, "an open slot stands for a whole formula") {
  Residue residue = parse("rows * columns < 99 && rows <= 8").residue(env, {{rows, "a+b"}});
  CHECK(residue.formula == "((a+b) * 10) < 99 && (a+b) <= 8");
  CHECK(residue.ranges.at(rows).most == 8);
  CHECK(evaluateFormula(residue.formula, {{"a", 3}, {"b", 5}}) == 1);
}

TEST_CASE_METHOD(TwoSizes, "a caller can spell a template's holes") {
  auto spell = [&](const Expression &hole) {
    return hole.inputs().contains(rows) ? "?" : Template::spell(hole.evaluate(env));
  };
  CHECK(Template(ExpressionText{"${rows / 2}x${columns}"}, scope).render(spell) == "?x10");
}
