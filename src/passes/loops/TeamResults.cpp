#include "passes/loops/TeamResults.h"

namespace lh::loops {

/// In words of 32 bits, which every target can shuffle.
Value TeamResults::exchange(Value value, function_ref<Value(Value)> exchangeWord) {
  Type type = value.getType(), word = b.getI32Type();
  if (type.isIndex())
    return arith::IndexCastOp::create(
        b, type, exchange(arith::IndexCastOp::create(b, b.getI64Type(), value), exchangeWord));
  Type integer = b.getIntegerType(type.getIntOrFloatBitWidth());
  Int bits{&b, b.createOrFold<arith::BitcastOp>(integer, value)};
  if (integer == word) {
    bits.value = exchangeWord(bits);
  } else if (integer.isInteger(64)) {
    auto half = [&](Value part) {
      return Int{&b, exchangeWord(arith::TruncIOp::create(b, word, part))}.as(integer);
    };
    Int low = half(bits);
    bits =
        half(bits.with<arith::ShRUIOp>(32)).with<arith::ShLIOp>(32).with<arith::OrIOp>(low.value);
  } else {
    bits.value = arith::TruncIOp::create(b, integer, exchangeWord(bits.as(word)));
  }
  return b.createOrFold<arith::BitcastOp>(type, bits.value);
}

/// Of the lanes that are multiples of `stride` apart, within each run of `end` lanes.
SmallVector<Value> TeamResults::combineLanes(const Combiners &combiners, SmallVector<Value> values,
                                             int64_t stride, int64_t end) {
  for (int64_t distance = stride; distance < end; distance *= 2) {
    auto shuffle = [&](Value word) {
      return gpu::ShuffleOp::create(b, word, distance, sharing.subgroup, gpu::ShuffleMode::XOR)
          .getShuffleResult();
    };
    values = combiners.combine(b, values, llvm::map_to_vector(values, [&](Value value) {
                                 return exchange(value, shuffle);
                               }));
  }
  return values;
}

/// An element for each work-item. Every combination ends at a barrier, so the next may use it too.
Value TeamResults::sharedArray(Type type, size_t number) {
  Value &array = arrays[{type, number}];
  auto top = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), &row);
  if (!array)
    array = memref::AllocaOp::create(
        top, MemRefType::get(sharing.workgroup, type, nullptr,
                             b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup)));
  return array;
}

SmallVector<Value> TeamResults::combineSubgroups(const Combiners &combiners, ValueRange values,
                                                 int64_t distance) {
  const Team &team = sharing.team;
  int64_t count = team.size * team.stride / distance;
  SmallVector<Value> shared;
  for (auto [number, value] : llvm::enumerate(values))
    memref::StoreOp::create(b, value, shared.emplace_back(sharedArray(value.getType(), number)),
                            item.value);
  gpu::BarrierOp::create(b);

  // Where a subgroup's lanes are all of one team, they share out many loads.
  constexpr int64_t fewLoads = 4;
  int64_t lanes = team.stride == 1 && count > fewLoads ? std::min(count, sharing.subgroup) : 1;
  Int first = item - (item / distance % count * distance).value + (item % lanes * distance).value;
  auto load = [&](int64_t partner) {
    return llvm::map_to_vector(shared, [&](Value array) -> Value {
      return memref::LoadOp::create(b, array, (first + partner * distance).value);
    });
  };
  SmallVector<Value> all = load(0);
  for (int64_t partner = lanes; partner < count; partner += lanes)
    all = combiners.combine(b, all, load(partner));
  gpu::BarrierOp::create(b);
  return combineLanes(combiners, all, 1, lanes);
}

SmallVector<Value> TeamResults::combineWorkgroups(const Combiners &combiners, ValueRange values) {
  int64_t count = sharing.team.cluster;
  Value partner = arith::IndexCastUIOp::create(b, b.getI32Type(), (item % count).value);
  auto fetch = [&](Value word) {
    auto shuffle =
        gpu::ShuffleOp::create(b, word, partner, intConstant(b, count), gpu::ShuffleMode::IDX);
    shuffle->setAttr(clusterAttribute, b.getUnitAttr());
    return shuffle.getShuffleResult();
  };
  return combineLanes(
      combiners, llvm::map_to_vector(values, [&](Value value) { return exchange(value, fetch); }),
      1, count);
}

SmallVector<Value> TeamResults::combine(const Combiners &combiners, ValueRange partial) {
  const Team &team = sharing.team;
  if (partial.empty() || team.size == 1)
    return partial;
  // It is one op, so that a vectoriser repeats it whole.
  auto whole = scf::ExecuteRegionOp::create(b, partial.getTypes());
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&whole.getRegion());
  int64_t end = team.size * team.stride, apart = std::max(team.stride, sharing.subgroup);
  SmallVector<Value> values =
      combineLanes(combiners, partial, team.stride, std::min(end, sharing.subgroup));
  if (apart < end)
    values = combineSubgroups(combiners, values, apart);
  if (team.cluster > 1)
    values = combineWorkgroups(combiners, values);
  scf::YieldOp::create(b, values);
  return whole.getResults();
}

} // namespace lh::loops
