// What the work-items of a subgroup or a workgroup compute together.

#include "sim/xe/translate/Translator.h"

namespace lh::sim::xe {
namespace {

/// What a lane gets from one that is not running, which no kernel may rely on.
constexpr uint64_t fromIdleLane = 0xEBEB'EBEB'EBEB'EBEB;

bool spansWorkgroup(const Operation &operation) {
  auto scope = spv::Scope(operation.constant(0));
  if (scope != spv::Scope::Workgroup && scope != spv::Scope::Subgroup)
    unsupported(operation.name(), " is simulated only for subgroups and workgroups");
  return scope == spv::Scope::Workgroup;
}

/// Over a workgroup, the action may read the frames of the other subgroups: they have all come to
/// it, and none goes on before all have run it.
void emitCollective(Builder &builder, const Operation &operation, Action action) {
  bool overWorkgroup = spansWorkgroup(operation);
  if (overWorkgroup)
    emitMeeting(builder);
  else if (nameOf(operation.opcode).find("NonUniform") == std::string::npos)
    builder.emit([name = "an " + operation.name()](Subgroup &subgroup) {
      expectAllLanes(subgroup, Problem::Divergence, name);
    });
  builder.emit(std::move(action));
  if (overWorkgroup)
    emitMeeting(builder);
}

struct Reduction {
  Combiner combiner;
  spv::GroupOperation kind;
  bool overWorkgroup, onBools;
  /// How many lanes are reduced together.
  int cluster;
  Rows in, out;

  void operator()(Subgroup &subgroup) const {
    for (size_t i = 0; i < in.size(); ++i)
      for (int first = 0; first < subgroup.lanes; first += cluster)
        reduce(subgroup, Mask(((uint64_t{1} << cluster) - 1) << first), in[i], out.at(i));
  }

  void reduce(Subgroup &own, Mask lanes, Row from, Row to) const {
    Subgroup *alone = &own;
    std::span members = overWorkgroup ? std::span(own.workgroup.subgroups) : std::span(&alone, 1);
    std::optional<uint64_t> sum;
    for (const Subgroup *member : members)
      for (int lane : LanesOf(member ? member->mask & lanes : 0)) {
        if (member == &own && kind == spv::GroupOperation::ExclusiveScan)
          own.set(to, lane, sum.value_or(identityOf(combiner, from.type) & (onBools ? 1 : ~0ULL)));
        uint64_t value = member->get(from, lane);
        sum = sum ? combine(combiner, from.type, *sum, value) : value;
        if (member == &own && kind == spv::GroupOperation::InclusiveScan)
          own.set(to, lane, *sum);
      }
    if (kind == spv::GroupOperation::Reduce || kind == spv::GroupOperation::ClusteredReduce)
      for (int lane : LanesOf(own.mask & lanes))
        own.set(to, lane, sum.value_or(0));
  }
};

Rows emitReduction(Builder &builder, const Operation &operation, Combiner combiner,
                   spv::GroupOperation kind, Rows in) {
  uint64_t cluster =
      kind == spv::GroupOperation::ClusteredReduce ? operation.constant(3) : builder.program.lanes;
  if (!std::has_single_bit(cluster) || cluster > uint64_t(builder.program.lanes) ||
      kind > spv::GroupOperation::ClusteredReduce)
    unsupported(operation.name(), " is not simulated with this operation or cluster size");
  const Type &type = operation.type();
  bool onBools = (type.element ? *type.element : type).kind == Type::Kind::Bool;
  Rows out = builder.newRows(type);
  emitCollective(builder, operation,
                 Reduction{combiner, kind, spansWorkgroup(operation), onBools, int(cluster),
                           std::move(in), out});
  return out;
}

/// Gives the lane to read, from one's own, an operand and the subgroup's width.
using SourceLane = int64_t (*)(int64_t lane, int64_t operand, int64_t lanes);

/// A lane below 0 or above the last is one of `beyond`, if there is such a value.
Rows emitShuffle(Builder &builder, const Operation &operation, SourceLane sourceOf,
                 const Rows &value, Row operand, const Rows &beyond = {}) {
  Rows out = builder.newRows(operation.type());
  builder.emit([=](Subgroup &subgroup) {
    for (int lane : LanesOf(subgroup.mask)) {
      int64_t source = sourceOf(lane, uint32_t(subgroup.get(operand, lane)), subgroup.lanes);
      bool isInside = source >= 0 && source < subgroup.lanes;
      const Rows &from = isInside ? value : beyond;
      source &= subgroup.lanes - 1;
      bool runs = !from.empty() && subgroup.mask >> source & 1;
      for (size_t i = 0; i < out.size(); ++i)
        subgroup.set(out[i], lane, runs ? subgroup.get(from.at(i), int(source)) : fromIdleLane);
    }
  });
  return out;
}

constexpr SourceLane atIndex = [](int64_t, int64_t index, int64_t) { return index; };
constexpr SourceLane atXor = [](int64_t lane, int64_t bits, int64_t) { return lane ^ bits; };
constexpr SourceLane above = [](int64_t lane, int64_t delta, int64_t) { return lane + delta; };
constexpr SourceLane below = [](int64_t lane, int64_t delta, int64_t) { return lane - delta; };

Rows broadcast(Builder &builder, const Operation &operation) {
  Rows value = operation.operand(1).rows, id = operation.operand(2).rows;
  Rows out = builder.newRows(operation.type());
  emitCollective(builder, operation, [=, wide = spansWorkgroup(operation)](Subgroup &subgroup) {
    uint64_t item = 0;
    for (size_t axis = std::min<size_t>(id.size(), 3); axis-- > 0;)
      item = item * subgroup.workgroup.launch.grid.groupSize[axis] +
             subgroup.get(id[axis], subgroup.firstLane());
    uint64_t index = wide ? item / subgroup.lanes : subgroup.index;
    uint64_t lane = wide ? item % subgroup.lanes : item;
    const auto &all = subgroup.workgroup.subgroups;
    const Subgroup *source = index < all.size() ? all[index] : nullptr;
    bool runs = source && lane < uint64_t(subgroup.lanes) && source->mask >> lane & 1;
    for (size_t i = 0; i < out.size(); ++i)
      for (int own : LanesOf(subgroup.mask))
        subgroup.set(out[i], own, runs ? source->get(value.at(i), int(lane)) : fromIdleLane);
  });
  return out;
}

void addShuffles(Handlers &handlers) {
  using enum Op;
  struct Shuffle {
    Op standard, intel;
    const char *name;
    SourceLane source;
  };
  for (Shuffle each :
       {Shuffle{OpGroupNonUniformShuffle, OpSubgroupShuffleINTEL, "sub_group_shuffle", atIndex},
        {OpGroupNonUniformShuffleXor, OpSubgroupShuffleXorINTEL, "sub_group_shuffle_xor", atXor},
        {OpGroupNonUniformShuffleDown, OpSubgroupShuffleDownINTEL, "sub_group_shuffle_down", above},
        {OpGroupNonUniformShuffleUp, OpSubgroupShuffleUpINTEL, "sub_group_shuffle_up", below}}) {
    // The standard instructions start with a scope; Intel's up and down take a second value.
    Handler handler = [each](Builder &builder, const Operation &operation) {
      std::vector<Value> in = operation.operands(operation.opcode == each.standard);
      if (in.size() < 3)
        return emitShuffle(builder, operation, each.source, in.at(0).rows, in.at(1).first());
      bool isUp = each.source == below;
      return emitShuffle(builder, operation, each.source, in[isUp].rows, in[2].first(),
                         in[!isUp].rows);
    };
    handlers.add({each.standard, each.intel}, handler);
    handlers.builtins[each.name] = handlers.builtins[cat("intel_", each.name)] = handler;
  }
  handlers.add({OpGroupNonUniformRotateKHR}, [](Builder &builder, const Operation &operation) {
    Row delta = operation.operand(2).first();
    uint64_t low = (operation.words.size() > 3 ? operation.constant(3) : builder.program.lanes) - 1;
    Row source = builder.newRow(Scalar::I32);
    builder.emit([=](Subgroup &subgroup) {
      for (uint64_t lane : LanesOf(subgroup.mask))
        subgroup.set(source, int(lane),
                     (lane & ~low) | ((lane + subgroup.get(delta, int(lane))) & low));
    });
    return emitShuffle(builder, operation, atIndex, operation.operand(1).rows, source);
  });
  handlers.add({OpGroupBroadcast, OpGroupNonUniformBroadcast}, broadcast);
}

/// Makes each scalar of a lane's result from the subgroup and the operands after the scope.
using Vote = uint64_t (*)(const Subgroup &, int lane, size_t scalar, const std::vector<Value> &in);

Mask ballotIn(const Subgroup &subgroup, int lane, const Value &ballot) {
  return subgroup.get(ballot.first(), lane) & ((uint64_t{1} << subgroup.lanes) - 1);
}

Rows countBallot(Builder &builder, const Operation &operation) {
  auto kind = spv::GroupOperation(operation.literal(1));
  Row out = builder.newRow(operation.type().scalar);
  builder.emit([=, ballot = operation.operand(2)](Subgroup &subgroup) {
    for (int lane : LanesOf(subgroup.mask)) {
      int end = kind == spv::GroupOperation::Reduce
                    ? subgroup.lanes
                    : lane + (kind == spv::GroupOperation::InclusiveScan);
      subgroup.set(out, lane,
                   std::popcount(ballotIn(subgroup, lane, ballot) & ((1ULL << end) - 1)));
    }
  });
  return {out};
}

void addVotes(Handlers &handlers) {
  using enum Op;
  using S = const Subgroup &;
  using In = const std::vector<Value> &;
  auto add = [&](Op opcode, Vote vote) {
    handlers.add({opcode}, [vote](Builder &builder, const Operation &operation) {
      Rows out = builder.newRows(operation.type());
      builder.emit([=, in = operation.operands(1)](Subgroup &subgroup) {
        for (int lane : LanesOf(subgroup.mask))
          for (size_t i = 0; i < out.size(); ++i)
            subgroup.set(out[i], lane, vote(subgroup, lane, i, in));
      });
      return out;
    });
  };
  add(OpGroupNonUniformElect,
      [](S s, int lane, size_t, In) -> uint64_t { return lane == s.firstLane(); });
  add(OpGroupNonUniformBroadcastFirst,
      [](S s, int, size_t i, In in) { return s.get(in.at(0).rows.at(i), s.firstLane()); });
  add(OpGroupNonUniformAllEqual, [](S s, int lane, size_t, In in) -> uint64_t {
    for (Row row : in.at(0).rows)
      for (int other : LanesOf(s.mask)) {
        uint64_t x = s.get(row, lane), y = s.get(row, other);
        if (isFloat(row.type) ? decode(x, row.type) != decode(y, row.type) : x != y)
          return false;
      }
    return true;
  });
  add(OpGroupNonUniformBallot, [](S s, int, size_t i, In in) {
    uint64_t bits = 0;
    for (int other : LanesOf(i == 0 ? s.mask : 0))
      bits |= s.get(in.at(0).first(), other) << other;
    return bits;
  });
  add(OpGroupNonUniformInverseBallot, [](S s, int lane, size_t, In in) -> uint64_t {
    return ballotIn(s, lane, in.at(0)) >> lane & 1;
  });
  add(OpGroupNonUniformBallotBitExtract, [](S s, int lane, size_t, In in) -> uint64_t {
    return ballotIn(s, lane, in.at(0)) >> s.get(in.at(1).first(), lane) % mostLanes & 1;
  });
  add(OpGroupNonUniformBallotFindLSB, [](S s, int lane, size_t, In in) -> uint64_t {
    return std::countr_zero(ballotIn(s, lane, in.at(0)));
  });
  add(OpGroupNonUniformBallotFindMSB, [](S s, int lane, size_t, In in) -> uint64_t {
    return std::bit_width(ballotIn(s, lane, in.at(0))) - 1;
  });
  handlers.add({OpGroupNonUniformBallotBitCount}, countBallot);
}

} // namespace

void addCollectives(Handlers &handlers) {
  using enum Op;
  using enum Combiner;
  auto add = [&](Combiner combiner, std::initializer_list<Op> opcodes) {
    handlers.add(opcodes, [combiner](Builder &builder, const Operation &operation) {
      // `any` and `all` name no operation.
      if (operation.words.size() == 2)
        return emitReduction(builder, operation, combiner, spv::GroupOperation::Reduce,
                             operation.operand(1).rows);
      return emitReduction(builder, operation, combiner, spv::GroupOperation(operation.literal(1)),
                           operation.operand(2).rows);
    });
  };
  add(Add, {OpGroupIAdd, OpGroupFAdd, OpGroupNonUniformIAdd, OpGroupNonUniformFAdd});
  add(Multiply, {OpGroupIMulKHR, OpGroupFMulKHR, OpGroupNonUniformIMul, OpGroupNonUniformFMul});
  add(Least, {OpGroupSMin, OpGroupFMin, OpGroupNonUniformSMin, OpGroupNonUniformFMin});
  add(Most, {OpGroupSMax, OpGroupFMax, OpGroupNonUniformSMax, OpGroupNonUniformFMax});
  add(UnsignedLeast, {OpGroupUMin, OpGroupNonUniformUMin});
  add(UnsignedMost, {OpGroupUMax, OpGroupNonUniformUMax});
  add(And, {OpGroupAll, OpGroupNonUniformAll, OpGroupBitwiseAndKHR, OpGroupLogicalAndKHR,
            OpGroupNonUniformBitwiseAnd, OpGroupNonUniformLogicalAnd});
  add(Or, {OpGroupAny, OpGroupNonUniformAny, OpGroupBitwiseOrKHR, OpGroupLogicalOrKHR,
           OpGroupNonUniformBitwiseOr, OpGroupNonUniformLogicalOr});
  add(Xor, {OpGroupBitwiseXorKHR, OpGroupLogicalXorKHR, OpGroupNonUniformBitwiseXor,
            OpGroupNonUniformLogicalXor});
  addShuffles(handlers);
  addVotes(handlers);
}

} // namespace lh::sim::xe
