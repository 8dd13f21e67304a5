// Workgroup, subgroup, split and named barriers, and the copies that a workgroup waits for.

#include "sim/xe/translate/Translator.h"

namespace lh::sim::xe {

void expectAllLanes(Subgroup &subgroup, Problem problem, const std::string &instruction) {
  if (Mask missing = subgroup.present & ~subgroup.mask)
    subgroup.breach(problem, std::countr_zero(missing),
                    cat(instruction, " that only some reach: this work-item does not, and ",
                        std::popcount(subgroup.mask), " of its subgroup do"));
}

static Fences fencesOf(uint64_t semantics) {
  return {(semantics & uint64_t(spv::MemorySemanticsMask::WorkgroupMemory)) != 0,
          (semantics & uint64_t(spv::MemorySemanticsMask::CrossWorkgroupMemory)) != 0};
}

/// At the workgroup's own barrier, which is number 0, or at a named one.
static void arriveAt(Subgroup &subgroup, uint32_t number, uint32_t expected, Fences fences) {
  expectAllLanes(subgroup, Problem::Barrier, "a barrier");
  if (subgroup.ticket)
    subgroup.fail(Problem::Barrier, wholeSubgroup,
                  "it arrives at a barrier before it has waited for the split barrier before");
  Workgroup::Meeting &meeting = subgroup.workgroup.meetings[number];
  if (meeting.barrier.arrived == 0)
    meeting.place = subgroup.current;
  if (number == 0 && meeting.place != subgroup.current) {
    const std::string &source = subgroup.program.sites[meeting.place->site];
    subgroup.breach(Problem::Barrier, wholeSubgroup,
                    cat("a barrier that only some reach: other subgroups wait at another",
                        source.empty() ? "" : ", at " + source));
  }
  subgroup.meeting = number;
  subgroup.ticket = meeting.barrier.arrive(subgroup.observer, fences, expected);
  ++subgroup.workgroup.progress;
}

static const Step *waitAtBarrier(const Step *step, std::byte *, Subgroup *subgroup) {
  subgroup->current = step;
  if (!subgroup->ticket)
    subgroup->fail(Problem::Barrier, wholeSubgroup,
                   "it waits for a split barrier at which it has not arrived");
  const Barrier &barrier = subgroup->workgroup.meetings[subgroup->meeting].barrier;
  if (!barrier.pass(subgroup->observer, subgroup->ticket)) {
    subgroup->next = step;
    return nullptr;
  }
  subgroup->ticket = 0;
  return step + 1;
}

static void emitWait(Builder &builder) { builder.emit(waitAtBarrier, {}); }

void emitMeeting(Builder &builder) {
  builder.emit(
      [](Subgroup &subgroup) { arriveAt(subgroup, 0, subgroup.workgroup.subgroupCount, {}); });
  emitWait(builder);
}

/// A whole barrier, or the first half of a split one.
static Rows controlBarrier(Builder &builder, const Operation &operation) {
  auto scope = spv::Scope(operation.constant(0));
  Row semantics = operation.operand(2).first();
  if (scope == spv::Scope::Subgroup) {
    builder.emit([semantics](Subgroup &subgroup) {
      expectAllLanes(subgroup, Problem::Barrier, "a subgroup barrier");
      subgroup.observer.tick(fencesOf(subgroup.get(semantics, subgroup.firstLane())));
    });
    return {};
  }
  if (scope != spv::Scope::Workgroup)
    unsupported(operation.name(), " is simulated only for subgroups and workgroups");
  builder.emit([semantics](Subgroup &subgroup) {
    ++subgroup.workgroup.counters.barriers;
    arriveAt(subgroup, 0, subgroup.workgroup.subgroupCount,
             fencesOf(subgroup.get(semantics, subgroup.firstLane())));
  });
  if (operation.opcode == Op::OpControlBarrier)
    emitWait(builder);
  return {};
}

/// The value of a named barrier holds its number, above the count of its subgroups.
static Rows makeNamedBarrier(Builder &builder, const Operation &operation) {
  Row count = convert(builder, operation.operand(0).first(), Scalar::I64);
  Row number = builder.constant(Scalar::I64, uint64_t{builder.program.barriers++} << 32);
  return {compute(builder, Op::OpBitwiseOr, Scalar::I64, {number, count})};
}

static Rows namedBarrier(Builder &builder, const Operation &operation) {
  // The function takes OpenCL C's flags, where the instruction takes memory semantics.
  bool hasFlags = !operation.builtin.empty();
  Row barrier = operation.operand(0).first(), memory = operation.operand(hasFlags ? 1 : 2).first();
  builder.emit([=](Subgroup &subgroup) {
    uint64_t value = subgroup.get(barrier, subgroup.firstLane()), number = value >> 32;
    uint64_t bits = subgroup.get(memory, subgroup.firstLane());
    if (number == 0 || number >= subgroup.program.barriers)
      subgroup.fail(Problem::Barrier, wholeSubgroup, "the named barrier was not initialised");
    ++subgroup.workgroup.counters.barriers;
    arriveAt(subgroup, number, uint32_t(value),
             hasFlags ? Fences{(bits & 1) != 0, (bits & 2) != 0} : fencesOf(bits));
  });
  emitWait(builder);
  return {};
}

/// The first subgroup copies at once. Others that do not wait for the event race with it.
static Rows copyForWorkgroup(Builder &builder, const Operation &operation) {
  if (spv::Scope(operation.constant(0)) != spv::Scope::Workgroup)
    unsupported(operation.name(), " is simulated only for workgroups");
  Value target = operation.operand(1);
  Row to = target.first(), from = operation.operand(2).first();
  Row count = operation.operand(3).first(), stride = operation.operand(4).first();
  uint64_t bytes = target.type->pointee().bytes;
  bool toLocal = target.type->storage == spv::StorageClass::Workgroup;
  builder.noteWrite(to, target.type->storage, bytes, 1);
  builder.emit([=](Subgroup &subgroup) {
    auto value = [&](Row row) { return subgroup.get(row, subgroup.firstLane()); };
    for (uint64_t i = 0; subgroup.index == 0 && i < value(count); ++i) {
      uint64_t inLocal = i * bytes, inGlobal = inLocal * value(stride);
      const std::byte *element =
          subgroup.read(wholeSubgroup, value(from) + (toLocal ? inGlobal : inLocal), bytes);
      subgroup.write(wholeSubgroup, value(to) + (toLocal ? inLocal : inGlobal), bytes, element);
    }
  });
  return {builder.constant(Scalar::I64, 1)};
}

static Rows waitForCopies(Builder &builder, const Operation &) {
  builder.emit([](Subgroup &subgroup) {
    arriveAt(subgroup, 0, subgroup.workgroup.subgroupCount, {true, true});
  });
  emitWait(builder);
  return {};
}

void addBarriers(Handlers &handlers) {
  handlers.add({Op::OpGroupAsyncCopy}, copyForWorkgroup);
  handlers.add({Op::OpGroupWaitEvents}, waitForCopies);
  handlers.add({Op::OpControlBarrier, opBarrierArrive}, controlBarrier);
  handlers.add({opBarrierWait}, [](Builder &builder, const Operation &operation) {
    if (spv::Scope(operation.constant(0)) != spv::Scope::Subgroup)
      emitWait(builder);
    return Rows();
  });
  handlers.opcodes[Op::OpNamedBarrierInitialize] = makeNamedBarrier;
  handlers.builtins["named_barrier_init"] = makeNamedBarrier;
  handlers.opcodes[Op::OpMemoryNamedBarrier] = namedBarrier;
  handlers.builtins["work_group_named_barrier"] = namedBarrier;
}

} // namespace lh::sim::xe
