#include "payload/kernels/Groups.h"

#include "passes/views/Views.h"
#include "payload/kernels/Epilogue.h"

#include <list>

namespace lh::payload {

AffineMap Group::Member::mapOf(OpOperand &operand, unsigned count) const {
  return op.getMatchingIndexingMap(&operand).compose(
      AffineMap::getMultiDimMapWithTargets(count, dimensions, op.getContext()));
}

bool Group::computes(Value tensor) const {
  return llvm::any_of(members,
                      [&](const Member &member) { return member.op == tensor.getDefiningOp(); });
}

SmallVector<Operation *> Group::ops() const {
  if (standIn)
    return {standIn};
  return llvm::map_to_vector(members,
                             [](const Member &member) { return member.op.getOperation(); });
}

bool needsElementsOf(GenericOp op, OpOperand &operand) {
  return op.payloadUsesValueFromOperand(&operand) && !filledValueOf(operand.get());
}

/// Each from before any reshape.
static SetVector<Value> tensorsReadBy(Operation *op) {
  SetVector<Value> tensors;
  for (OpOperand &operand : op->getOpOperands())
    if (isStandIn(op) ? operand.getOperandNumber() > 0
                      : needsElementsOf(cast<GenericOp>(op), operand)) {
      Value tensor = withoutViews(operand.get());
      UnrealizedConversionCastOp view = viewBehind(tensor);
      for (Value stored : view ? ValueRange(view.getInputs()) : ValueRange(tensor))
        tensors.insert(withoutViews(stored));
    }
  for (Value tensor : extractedTensorsOf(op))
    tensors.insert(withoutViews(tensor));
  return tensors;
}

static bool readsEachElementOnce(GenericOp op) {
  return llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
    return op.getMatchingIndexingMap(input).isPermutation();
  });
}

namespace {

class Grouping {
public:
  Grouping(func::FuncOp function, Shapes &shapes, GroupingRules rules)
      : shapes(shapes), rules(rules) {
    for (Value result : function.front().getTerminator()->getOperands())
      returned.insert(withoutViews(result));
    SmallVector<Operation *> needed;
    for (Operation &op : llvm::reverse(function.front())) {
      if ((!isa<GenericOp>(op) && !isStandIn(&op)) ||
          llvm::none_of(op.getResults(), [&](Value result) { return isNeeded(result); }))
        continue;
      needed.push_back(&op);
      for (Value tensor : tensorsReadBy(&op))
        readers[tensor].push_back(&op);
    }
    for (Operation *op : llvm::reverse(needed))
      if (isStandIn(op))
        homes[op] = {groups.insert(groups.end(), Group{.standIn = op}), turns++};
      else
        place(cast<GenericOp>(op));
  }

  std::vector<Group> finish() {
    for (Group &group : groups)
      for (Operation *op : group.ops())
        for (Value result : op->getResults())
          if (returned.contains(result) || llvm::any_of(readers[result], [&](Operation *reader) {
                return &*homes[reader].group != &group;
              }))
            group.outputs.push_back(result);
    return {groups.begin(), groups.end()};
  }

private:
  struct Home {
    std::list<Group>::iterator group;
    /// Grows along the list.
    size_t turn;
  };

  bool isNeeded(Value tensor) { return returned.contains(tensor) || !readers[tensor].empty(); }

  void place(GenericOp op) {
    SmallVector<Home> sources;
    for (Value tensor : tensorsReadBy(op))
      if (homes.contains(tensor.getDefiningOp()))
        sources.push_back(homes[tensor.getDefiningOp()]);
    llvm::sort(sources, [](const Home &x, const Home &y) { return x.turn > y.turn; });

    std::optional<Product> product = Product::match(op, rules.takesAnyTypes);
    for (const Home &source : sources)
      if (!product && addEpilogue(*source.group, op)) {
        // Nothing else reads the product, so it can wait for what the epilogue reads.
        groups.splice(groups.end(), groups, source.group);
        const Home *joined = llvm::find_if(sources, [&](const Home &other) {
          return rules.joinsProducts && joinProduct(*source.group, *other.group);
        });
        if (joined != sources.end())
          groups.erase(joined->group);
        for (const Group::Member &member : source.group->members)
          homes[member.op] = {source.group, turns};
        ++turns;
        return;
      }
    // Whatever else it reads is ready before the latest of its sources.
    if (!product && !sources.empty() && !sources.front().group->product &&
        addMember(*sources.front().group, op)) {
      homes[op] = sources.front();
      return;
    }

    // Two reductions of one tensor, such as a mean and a mean square, read it together.
    if (!product && !isElementwise(op) && !groups.empty() && addSibling(groups.back(), op)) {
      homes[op] = homes.lookup(groups.back().members.front().op);
      return;
    }

    Group group{{{op, llvm::to_vector(llvm::seq(op.getNumLoops()))}},
                shapes.loops(op),
                reducedLoopsOf(op),
                isElementwise(op) || readsEachElementOnce(op)};
    if (product && product->isMatrices())
      group.product = product;
    homes[op] = {groups.insert(groups.end(), std::move(group)), turns++};
  }

  bool addEpilogue(Group &group, GenericOp op) {
    if (!group.product || group.members.size() > 1 || !isElementwise(op))
      return false;
    Value sums = group.members.front().op.getResult(0);
    std::optional<Group::Member> member = align(group, op);
    if (returned.contains(sums) || readers[sums].size() > 1 || !member ||
        member->dimensions.size() + group.reduced.size() != group.sizes.size() ||
        !(rules.takesAnyTypes || fitsAsEpilogue(*group.product, *member)))
      return false;
    group.members.push_back(*member);
    return true;
  }

  /// Takes over a product of the same a that only the group's epilogue reads.
  bool joinProduct(Group &group, const Group &other) {
    if (!other.product || other.members.size() > 1)
      return false;
    Product own = *group.product, theirs = *other.product;
    Value sums = theirs.op.getResult(0);
    auto isView = [](OpOperand *operand) { return viewBehind(withoutViews(operand->get())); };
    if (returned.contains(sums) || readers[sums].size() > 1 || own.a->get() != theirs.a->get() ||
        own.b->get().getType() != theirs.b->get().getType() ||
        own.op.getType(0) != sums.getType() || !isa<FloatType>(getElementTypeOrSelf(sums)) ||
        !own.groups["batch"].empty() || own.op.getIndexingMaps() != theirs.op.getIndexingMaps() ||
        group.sizes != other.sizes || own.a->getOperandNumber() != theirs.a->getOperandNumber() ||
        llvm::any_of(ArrayRef{own.a, own.b, theirs.b}, isView))
      return false;
    const Group::Member &epilogue = group.members.back();
    for (OpOperand *input : epilogue.op.getDpsInputOperands())
      if (withoutViews(input->get()) == sums &&
          (input->get() != sums ||
           epilogue.mapOf(*input, group.sizes.size()) != own.mapOf(own.result)))
        return false;
    group.members.insert(group.members.end() - 1, other.members.front());
    group.siblings.push_back(theirs);
    return true;
  }

  bool addSibling(Group &group, GenericOp op) {
    if (group.product || group.reduced.empty())
      return false;
    for (OpOperand *input : op.getDpsInputOperands())
      for (const Group::Member &member : group.members)
        for (OpOperand *other : member.op.getDpsInputOperands()) {
          AffineMap own = op.getMatchingIndexingMap(input),
                    theirs = member.mapOf(*other, group.sizes.size());
          if (input->get() == other->get() && own.isPermutation() && theirs.isPermutation())
            return addMember(group, op, loopsOf(inversePermutation(own).compose(theirs)));
        }
    return false;
  }

  /// `known` is empty, or the group's dimension for each loop.
  bool addMember(Group &group, GenericOp op, ArrayRef<unsigned> known = {}) {
    if (group.standIn)
      return false;
    constexpr size_t mostOperands = 96;
    size_t operands = op->getNumOperands();
    for (const Group::Member &member : group.members)
      operands += member.op->getNumOperands();
    std::optional<Group::Member> member = align(group, op, known);
    if (!member || operands > mostOperands)
      return false;

    bool coversAll = member->dimensions.size() == group.sizes.size();
    if (!group.reduced.empty() && coversAll && !group.streams)
      return false;
    if (!isElementwise(op)) {
      auto reduced = llvm::map_to_vector(reducedLoopsOf(op),
                                         [&](unsigned loop) { return member->dimensions[loop]; });
      llvm::sort(reduced);
      if (!coversAll || (!group.reduced.empty() && group.reduced != reduced))
        return false;
      group.reduced = reduced;
    }
    group.members.push_back(*member);
    return true;
  }

  /// Finds the group's dimension for each loop, such that what the op reads from the group lies at
  /// the same point. The loops are then all the dimensions, or all that are not reduced.
  std::optional<Group::Member> align(const Group &group, GenericOp op,
                                     ArrayRef<unsigned> known = {}) {
    constexpr unsigned unknown = -1;
    Group::Member member{op, SmallVector<unsigned>(op.getNumLoops(), unknown)};
    llvm::copy(known, member.dimensions.begin());
    if (llvm::any_of(extractedTensorsOf(op),
                     [&](Value tensor) { return group.computes(withoutViews(tensor)); }))
      return std::nullopt;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!needsElementsOf(op, operand) || !group.computes(withoutViews(operand.get())))
        continue;
      AffineMap read = op.getMatchingIndexingMap(&operand);
      if (!group.computes(operand.get()) || !read.isProjectedPermutation())
        return std::nullopt;
      const auto *source = llvm::find_if(group.members, [&](const Group::Member &each) {
        return each.op == operand.get().getDefiningOp();
      });
      AffineMap written = source->mapOf(*source->op.getTiedOpOperand(cast<OpResult>(operand.get())),
                                        group.sizes.size());
      for (auto [loop, dimension] : llvm::zip(loopsOf(read), loopsOf(written))) {
        if (member.dimensions[loop] != unknown && member.dimensions[loop] != dimension)
          return std::nullopt;
        member.dimensions[loop] = dimension;
      }
    }

    SmallVector<Shapes::Size> trips = shapes.loops(op);
    for (auto [dimension, trip] : llvm::zip(member.dimensions, trips)) {
      if (dimension != unknown)
        continue;
      const auto *free = llvm::find_if(group.reduced, [&](unsigned reduced) {
        return group.sizes[reduced] == trip && !llvm::is_contained(member.dimensions, reduced);
      });
      if (free == group.reduced.end())
        return std::nullopt;
      dimension = *free;
    }
    size_t distinct = DenseSet<unsigned>(member.dimensions.begin(), member.dimensions.end()).size();
    size_t reduced = llvm::count_if(group.reduced, [&](unsigned dimension) {
      return llvm::is_contained(member.dimensions, dimension);
    });
    if (distinct != member.dimensions.size() || (reduced != 0 && reduced != group.reduced.size()))
      return std::nullopt;
    return member;
  }

  Shapes &shapes;
  GroupingRules rules;
  DenseSet<Value> returned;
  DenseMap<Value, SmallVector<Operation *>> readers;
  std::list<Group> groups;
  DenseMap<Operation *, Home> homes;
  size_t turns = 0;
};

} // namespace

std::vector<Group> findGroups(func::FuncOp function, Shapes &shapes, GroupingRules rules) {
  return Grouping(function, shapes, rules).finish();
}

} // namespace lh::payload
