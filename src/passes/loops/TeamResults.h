#pragma once

#include "passes/Combiners.h"
#include "passes/Int.h"
#include "passes/loops/Steps.h"

namespace lh::loops {

/// Combines what the members of a team have found: by shuffles within a subgroup, through local
/// memory within a workgroup, and last among the workgroups of a cluster.
class TeamResults {
public:
  /// `item` is the work-item's number in its workgroup. The local arrays go to the start of `row`.
  TeamResults(ImplicitLocOpBuilder &b, const Sharing &sharing, Block &row, Int item)
      : b(b), sharing(sharing), row(row), item(item) {}

  /// Leaves every member with the same results.
  SmallVector<Value> combine(const Combiners &combiners, ValueRange partial);

private:
  Value exchange(Value value, function_ref<Value(Value)> exchangeWord);
  SmallVector<Value> combineLanes(const Combiners &combiners, SmallVector<Value> values,
                                  int64_t stride, int64_t end);
  SmallVector<Value> combineSubgroups(const Combiners &combiners, ValueRange values,
                                      int64_t distance);
  SmallVector<Value> combineWorkgroups(const Combiners &combiners, ValueRange values);
  Value sharedArray(Type type, size_t number);

  ImplicitLocOpBuilder &b;
  const Sharing &sharing;
  Block &row;
  Int item;
  DenseMap<std::pair<Type, size_t>, Value> arrays;
};

} // namespace lh::loops
