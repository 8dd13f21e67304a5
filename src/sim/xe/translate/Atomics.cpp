#include "sim/xe/translate/Translator.h"

namespace lh::sim::xe {
namespace {

/// A subgroup may be spinning until another writes, so it gives way now and then.
const Step *performAtomic(const Step *step, std::byte *, Subgroup *subgroup) {
  constexpr uint32_t atomicsInATurn = 64;
  subgroup->current = step;
  (*step->action)(*subgroup);
  if (++subgroup->atomicsInTurn < atomicsInATurn)
    return step + 1;
  subgroup->next = step + 1;
  ++subgroup->workgroup.progress;
  return nullptr;
}

struct Atomic {
  Combiner combiner = Combiner::Replace;
  bool reads = true;
  /// There is no operand in a load; an exchange happens only where the old value is `expected`.
  std::optional<Row> operand, expected;

  /// Returns the old value.
  Row emit(Builder &builder, const Operation &operation, Scalar type) const {
    constexpr auto acquiring = uint64_t(spv::MemorySemanticsMask::Acquire) |
                               uint64_t(spv::MemorySemanticsMask::AcquireRelease) |
                               uint64_t(spv::MemorySemanticsMask::SequentiallyConsistent);
    Value pointer = operation.operand(0);
    Row old = builder.newRow(type), at = pointer.first(), semantics = operation.operand(2).first();
    if (operand)
      builder.noteWrite(at, pointer.type->storage, old.bytes(), old.bytes());
    builder.emit(performAtomic, [=, *this](Subgroup &subgroup) {
      for (int lane : LanesOf(subgroup.mask)) {
        std::byte *memory = subgroup.accessAtomically(lane, subgroup.get(at, lane), old.bytes(),
                                                      reads, operand.has_value());
        subgroup.set(old, lane, update(subgroup, lane, memory, type));
      }
      if (reads &&
          (subgroup.hasFenced || subgroup.get(semantics, subgroup.firstLane()) & acquiring))
        subgroup.acquire();
    });
    return old;
  }

  uint64_t update(const Subgroup &subgroup, int lane, std::byte *memory, Scalar type) const {
    return withUnsigned(bytesOf(type), [&]<typename T>(T) -> uint64_t {
      std::atomic_ref<T> word(*reinterpret_cast<T *>(memory));
      T old = word.load();
      while (operand && (!expected || old == subgroup.get(*expected, lane)))
        if (word.compare_exchange_weak(
                old, T(combine(combiner, type, old, subgroup.get(*operand, lane)))))
          break;
      return old;
    });
  }
};

} // namespace

void addAtomics(Handlers &handlers) {
  using enum Op;
  using enum Combiner;
  auto add = [&](std::initializer_list<Op> opcodes, Atomic (*make)(Builder &, const Operation &)) {
    handlers.add(opcodes, [make](Builder &builder, const Operation &operation) {
      return Rows{make(builder, operation).emit(builder, operation, operation.type().scalar)};
    });
  };
  for (auto [opcode, combiner] : {std::pair{OpAtomicExchange, Replace},
                                  {OpAtomicIAdd, Add},
                                  {OpAtomicFAddEXT, Add},
                                  {OpAtomicISub, Subtract},
                                  {OpAtomicSMin, Least},
                                  {OpAtomicFMinEXT, Least},
                                  {OpAtomicUMin, UnsignedLeast},
                                  {OpAtomicSMax, Most},
                                  {OpAtomicFMaxEXT, Most},
                                  {OpAtomicUMax, UnsignedMost},
                                  {OpAtomicAnd, And},
                                  {OpAtomicOr, Or},
                                  {OpAtomicXor, Xor}})
    handlers.add({opcode}, [combiner](Builder &builder, const Operation &operation) {
      Atomic atomic = {combiner, true, operation.operand(3).first()};
      return Rows{atomic.emit(builder, operation, operation.type().scalar)};
    });
  add({OpAtomicLoad}, [](Builder &, const Operation &) { return Atomic(); });
  add({OpAtomicIIncrement, OpAtomicIDecrement}, [](Builder &builder, const Operation &operation) {
    return Atomic{operation.opcode == OpAtomicIIncrement ? Add : Subtract, true,
                  builder.constant(operation.type().scalar, 1)};
  });
  add({OpAtomicCompareExchange, OpAtomicCompareExchangeWeak},
      [](Builder &, const Operation &operation) {
        return Atomic{Replace, true, operation.operand(4).first(), operation.operand(5).first()};
      });
  handlers.add({OpAtomicStore, OpAtomicFlagClear},
               [](Builder &builder, const Operation &operation) {
                 Row value = operation.opcode == OpAtomicStore ? operation.operand(3).first()
                                                               : builder.constant(Scalar::I32, 0);
                 Atomic{Replace, false, value}.emit(builder, operation, value.type);
                 return Rows();
               });
  handlers.add({OpAtomicFlagTestAndSet}, [](Builder &builder, const Operation &operation) {
    Atomic atomic = {Replace, true, builder.constant(Scalar::I32, 1)};
    Row old = atomic.emit(builder, operation, Scalar::I32);
    return Rows{compute(builder, OpINotEqual, Scalar::I8, {old, builder.constant(Scalar::I32, 0)})};
  });
  handlers.add({OpMemoryBarrier}, [](Builder &builder, const Operation &) {
    builder.emit([](Subgroup &subgroup) {
      std::atomic_thread_fence(std::memory_order_seq_cst);
      subgroup.hasFenced = true;
      subgroup.acquire();
    });
    return Rows();
  });
}

} // namespace lh::sim::xe
