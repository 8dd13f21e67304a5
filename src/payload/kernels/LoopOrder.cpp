#include "payload/kernels/LoopOrder.h"

#include "passes/Combiners.h"

namespace lh::payload {
namespace {

/// How a tensor is indexed, in the group's dimensions.
struct Access {
  AffineMap map;
  bool isStored, isWritten;
  double elements;
  DType type;

  /// Whether neighbours along a dimension lie apart in memory.
  bool stridesAlong(unsigned dimension) const {
    if (!map.isFunctionOfDim(dimension))
      return false;
    SmallVector<int64_t> here(map.getNumDims()), next = here;
    next[dimension] = 1;
    SmallVector<int64_t, 4> expected = map.compose(here);
    ++expected.back();
    return map.compose(next) != expected;
  }
};

class Analysis {
public:
  Analysis(const Group &group, Shapes &shapes) : group(group) {
    for (const Group::Member &member : group.members) {
      for (OpOperand &operand : member.op->getOpOperands()) {
        bool isWritten = member.op.isDpsInit(&operand) &&
                         llvm::is_contained(group.outputs, member.op.getTiedOpResult(&operand));
        bool isRead = needsElementsOf(member.op, operand) && !group.computes(operand.get());
        accesses.push_back({member.mapOf(operand, group.sizes.size()), isWritten || isRead,
                            isWritten, shapes.typical(shapes.product(shapes.shape(operand.get()))),
                            elementOf(operand.get())});
      }
      for (linalg::IndexOp index : collect<linalg::IndexOp>(member.op))
        counted.insert(member.dimensions[index.getDim()]);
    }
    // The largest go first, and of those the written ones.
    std::ranges::sort(accesses, [](const Access &x, const Access &y) {
      return std::tie(x.isStored, x.elements, x.isWritten) >
             std::tie(y.isStored, y.elements, y.isWritten);
    });
  }

  /// The reduced dimensions or the others, in the order of the tensor that matters most.
  SmallVector<unsigned> orderOf(bool reduced) const {
    auto wanted =
        llvm::filter_to_vector(llvm::seq<unsigned>(group.sizes.size()), [&](unsigned dimension) {
          return llvm::is_contained(group.reduced, dimension) == reduced;
        });
    for (const Access &access : accesses) {
      if (!access.map.isProjectedPermutation() || (!reduced && !access.isWritten))
        continue;
      auto order = llvm::filter_to_vector(loopsOf(access.map), [&](unsigned dimension) {
        return llvm::is_contained(wanted, dimension);
      });
      if (order.size() == wanted.size())
        return order;
    }
    return wanted;
  }

  /// Joins neighbours that every tensor has side by side, or lacks.
  SmallVector<SmallVector<unsigned>> merge(ArrayRef<unsigned> order) const {
    SmallVector<SmallVector<unsigned>> loops;
    for (unsigned dimension : order) {
      if (loops.empty() || !canMerge(loops.back().back(), dimension))
        loops.emplace_back();
      loops.back().push_back(dimension);
    }
    return loops;
  }

  /// The elements of the stored tensors in which neighbours along a dimension lie apart.
  double stridedElements(unsigned dimension) const {
    double elements = 0;
    for (const Access &access : accesses)
      if (access.isStored && access.stridesAlong(dimension))
        elements += access.elements;
    return elements;
  }

  /// The dimension that the largest such tensor lies along.
  std::optional<unsigned> contiguousInstead(unsigned dimension) const {
    for (const Access &access : accesses)
      if (access.isStored && access.stridesAlong(dimension) && access.map.isProjectedPermutation())
        return loopsOf(access.map).back();
    return std::nullopt;
  }

  const Group &group;
  SmallVector<Access> accesses;

private:
  bool canMerge(unsigned outer, unsigned inner) const {
    if (counted.contains(outer) || counted.contains(inner))
      return false;
    return llvm::all_of(accesses, [&](const Access &access) {
      ArrayRef<AffineExpr> indices = access.map.getResults();
      auto involved = [&](AffineExpr index) {
        return index.isFunctionOfDim(outer) || index.isFunctionOfDim(inner);
      };
      const AffineExpr *first = llvm::find_if(indices, involved);
      MLIRContext *context = access.map.getContext();
      return first == indices.end() || (llvm::count_if(indices, involved) == 2 &&
                                        first[0] == getAffineDimExpr(outer, context) &&
                                        first[1] == getAffineDimExpr(inner, context));
    });
  }

  /// The dimensions whose position a body computes with.
  DenseSet<unsigned> counted;
};

bool canShareReductions(const Group &group) {
  return !group.reduced.empty() && llvm::all_of(group.members, [](const Group::Member &member) {
    return isElementwise(member.op) ||
           Combiners::of(*member.op.getBody(), member.op.getRegionOutputArgs()).has_value();
  });
}

} // namespace

LoopOrder::LoopOrder(const Group &group, Shapes &shapes) {
  Analysis analysis(group, shapes);
  auto sizeOf = [&](ArrayRef<unsigned> loop) {
    return shapes.product(
        llvm::map_to_vector(loop, [&](unsigned dimension) { return group.sizes[dimension]; }));
  };
  loops = analysis.merge(analysis.orderOf(/*reduced=*/false));
  SmallVector<SmallVector<unsigned>> reduced = analysis.merge(analysis.orderOf(/*reduced=*/true));
  rowLoops = loops.size();

  // Lanes go where fewer elements lie apart; with a draw, where there is room for more of them.
  constexpr double enoughLanes = 16;
  auto costOf = [&](ArrayRef<unsigned> loop) {
    double room = std::min(shapes.typical(sizeOf(loop)), enoughLanes);
    return std::tuple(room < enoughLanes / 2, analysis.stridedElements(loop.back()), -room);
  };
  bool shareable = canShareReductions(group);
  bool along = shareable && (loops.empty() || costOf(reduced.back()) < costOf(loops.back()));

  // A transposed input is read in tiles, whose other side is the loop before the last.
  bool transposes = false;
  if (std::optional<unsigned> other =
          along || loops.empty() ? std::nullopt : analysis.contiguousInstead(loops.back().back())) {
    auto *loop =
        llvm::find_if(loops, [&](ArrayRef<unsigned> each) { return each.back() == *other; });
    transposes = loop < loops.end() - 1;
    if (transposes)
      std::rotate(loop, loop + 1, loops.end() - 1);
  }

  Shapes::Size inner = shapes.number(1);
  if (along || !loops.empty())
    inner = sizeOf(along ? reduced.back() : loops.back());
  bool strided = (along || !loops.empty()) &&
                 analysis.stridedElements((along ? reduced : loops).back().back()) > 0;
  loops.append(reduced);
  sizes = llvm::map_to_vector(loops, sizeOf);

  const Access &largest = analysis.accesses.front();
  bool isDynamic = false, gathers = false;
  double mostElements = largest.elements, operations = 0;
  for (const Group::Member &member : group.members) {
    operations += static_cast<double>(collect<Operation *>(member.op).size() - 2);
    isDynamic |= member.op.hasDynamicShape();
    for (Value tensor : extractedTensorsOf(member.op)) {
      gathers = true;
      isDynamic |= !cast<ShapedType>(tensor.getType()).hasStaticShape();
      mostElements = std::max(mostElements, shapes.typical(shapes.product(shapes.shape(tensor))));
    }
  }
  auto whole = [&](Shapes::Size size) { return static_cast<int64_t>(shapes.typical(size)); };
  int64_t rows = whole(shapes.product(ArrayRef(sizes).take_front(rowLoops))),
          columns = whole(shapes.product(ArrayRef(sizes).drop_front(rowLoops)));
  double writtenBytes = 0;
  for (const Access &access : analysis.accesses)
    if (access.isWritten)
      writtenBytes += access.elements * bytesOf(access.type);
  int64_t reductions = llvm::count_if(
      group.members, [](const Group::Member &member) { return !isElementwise(member.op); });
  bool endsAlongRow = llvm::any_of(analysis.accesses, [&](const Access &access) {
    return access.isWritten && !reduced.empty() &&
           access.map.isFunctionOfDim(reduced.back().back());
  });
  bool sharesOperand = llvm::any_of(analysis.accesses, [&](const Access &access) {
    return access.isStored && !reduced.empty() && access.elements == static_cast<double>(columns) &&
           rows > 1 && access.map.isFunctionOfDim(reduced.back().back());
  });
  constexpr double narrowLimit = 1 << 30;
  traits = {
      {"rows", rows},
      {"columns", columns},
      {"inner_columns", reduced.empty() ? 1 : whole(sizes.back())},
      {"reductions", reductions},
      {"passes", reductions + endsAlongRow},
      {"has_weights", sharesOperand},
      {"written_bytes", static_cast<int64_t>(std::min(writtenBytes, 0x1p62))},
      {"along", along},
      {"shareable", shareable},
      {"inner", whole(inner)},
      {"inner_is_static", isa<AffineConstantExpr>(inner)},
      {"element_bytes", bytesOf(largest.type)},
      {"in_bf16", largest.type == DType::BF16},
      {"transposes", transposes},
      {"gathers", gathers || strided},
      {"operations", static_cast<int64_t>(operations)},
      {"dynamic", isDynamic},
      {"large", isDynamic || std::max({mostElements, 1.0 * rows, 1.0 * columns}) > narrowLimit}};
}

} // namespace lh::payload
