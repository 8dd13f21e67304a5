// Loops and branches that carry values, built from C++ functions.
#pragma once

#include "passes/Int.h"

namespace lh {

using Values = SmallVector<Value>;

/// `body` maps the counter and the carried values to the next ones.
inline Values emitFor(Int first, Int end, int64_t step, ValueRange initial,
                      function_ref<Values(Int, ValueRange)> body) {
  ImplicitLocOpBuilder &b = *first.b;
  auto loop =
      scf::ForOp::create(b, first.value, end.value, first.like(step), initial, [](auto &&...) {});
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b, body({&b, loop.getInductionVar()}, loop.getRegionIterArgs()));
  b.setInsertionPointAfter(loop);
  return loop.getResults();
}

inline scf::ForOp emitFor(Int first, Int end, int64_t step, function_ref<void(Int)> body) {
  ImplicitLocOpBuilder &b = *first.b;
  auto loop = scf::ForOp::create(b, first.value, end.value, first.like(step));
  b.setInsertionPoint(loop.getBody()->getTerminator());
  body({&b, loop.getInductionVar()});
  b.setInsertionPointAfter(loop);
  return loop;
}

/// What `update` makes if the condition holds, and else `old`.
inline Values emitUpdateIf(ImplicitLocOpBuilder &b, Value condition, ValueRange old,
                           function_ref<Values()> update) {
  auto branch = scf::IfOp::create(b, old.getTypes(), condition, /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, update());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, old);
  b.setInsertionPointAfter(branch);
  return branch.getResults();
}

/// Runs `body` at least once. It updates the carried values, and returns whether to go on.
inline Values emitDoWhile(ImplicitLocOpBuilder &b, ValueRange initial,
                          function_ref<Value(Values &)> body) {
  auto loop = scf::WhileOp::create(b, initial.getTypes(), initial, nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  Values carried(loop.getBeforeArguments());
  Value goesOn = body(carried);
  scf::ConditionOp::create(b, goesOn, carried);
  b.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(b, loop.getAfterArguments());
  b.setInsertionPointAfter(loop);
  return loop.getResults();
}

/// Hands out a list of carried values in pieces, from its front.
class Pieces {
public:
  explicit Pieces(ValueRange all) : rest(all) {}

  Values take(size_t count) {
    Values piece = rest.take_front(count);
    rest = rest.drop_front(count);
    return piece;
  }

private:
  ValueRange rest;
};

inline Values joined(ArrayRef<Values> pieces) {
  Values all;
  for (const Values &piece : pieces)
    all.append(piece);
  return all;
}

} // namespace lh
