// Variables, addresses, and the loads and stores of each lane.

#include "sim/xe/translate/Routines.h"
#include "sim/xe/translate/Translator.h"

#include <spirv/unified1/OpenCL.std.h>

namespace lh::sim::xe {
namespace {

/// Scalars of one size that follow each other in memory.
struct Run {
  uint64_t offset;
  Rows rows;
};

std::vector<Run> runsOf(const std::vector<Leaf> &leaves, const Rows &rows) {
  std::vector<Run> runs;
  for (size_t i = 0; i < leaves.size(); ++i) {
    Row row = rows.at(i).as(leaves[i].scalar);
    if (runs.empty() || runs.back().rows[0].bytes() != row.bytes() ||
        leaves[i].offset != leaves[i - 1].offset + row.bytes())
      runs.push_back({leaves[i].offset});
    runs.back().rows.push_back(row);
  }
  return runs;
}

[[gnu::noinline]] void failAlignment(Subgroup &subgroup, int lane, uint64_t address,
                                     uint64_t alignment, bool writing) {
  subgroup.fail(Problem::Misaligned, lane,
                cat("lane ", lane, writing ? " writes" : " reads",
                    " at an address that is no multiple of ", alignment),
                address);
}

/// `Count` is the length of the run, or 0 for any.
template <typename T, bool Writing, size_t Count>
Action transferAction(Row pointer, Run run, uint64_t alignment) {
  bool counts = options().counters;
  return [=, run = std::move(run)](Subgroup &subgroup) {
    size_t count = Count ? Count : run.rows.size();
    const uint64_t *addresses = subgroup.row<uint64_t>(pointer);
    std::array<T, 16> values;
    for (int lane : LanesOf(subgroup.mask)) {
      uint64_t address = addresses[lane];
      if (address & (alignment - 1))
        failAlignment(subgroup, lane, address, alignment, Writing);
      address += run.offset;
      if constexpr (Writing) {
        for (size_t done = 0; done < count; done += values.size()) {
          size_t part = std::min(count - done, values.size());
          for (size_t i = 0; i < part; ++i)
            values[i] = subgroup.row<T>(run.rows[done + i])[lane];
          subgroup.write(lane, address + done * sizeof(T), part * sizeof(T),
                         reinterpret_cast<const std::byte *>(values.data()));
        }
      } else {
        const std::byte *bytes = subgroup.read(lane, address, count * sizeof(T));
        for (size_t i = 0; i < count; ++i)
          std::memcpy(subgroup.row<T>(run.rows[i]) + lane, bytes + i * sizeof(T), sizeof(T));
      }
    }
    if (counts)
      subgroup.countBankConflicts(pointer, count * sizeof(T));
  };
}

template <bool Writing>
void emitTransfer(Builder &builder, Row pointer, const Run &run, uint64_t alignment) {
  builder.emit(withUnsigned(run.rows[0].bytes(), [&]<typename T>(T) {
    return run.rows.size() == 1 ? transferAction<T, Writing, 1>(pointer, run, alignment)
                                : transferAction<T, Writing, 0>(pointer, run, alignment);
  }));
}

/// From the memory operands that start at `first`.
uint64_t claimedAlignment(const Operation &operation, size_t first, const Type &type) {
  bool isClaimed = operation.words.size() > first + 1 &&
                   operation.words[first] & uint32_t(spv::MemoryAccessMask::Aligned);
  uint64_t natural = type.kind == Type::Kind::Vector ? bytesOf(type.scalar) : type.alignment;
  return isClaimed ? std::max(1U, operation.words[first + 1]) : natural;
}

Rows defineVariable(Builder &builder, const Operation &operation) {
  const Type &type = operation.type().pointee();
  std::string name = operation.translator.describeVariable(operation.instruction.result, "private");
  Value pointer = {&operation.type(),
                   {builder.constant(Scalar::I64, builder.addPrivate(name, type))}};
  if (operation.words.size() > 1)
    store(builder, pointer, type.leaves(), operation.operand(1).rows, 1);
  return pointer.rows;
}

Rows accessChain(Builder &builder, const Operation &operation) {
  Value base = operation.operand(0);
  Row pointer = base.first();
  const Type *type = &base.type->pointee();
  size_t next = 1;
  if (operation.opcode == Op::OpPtrAccessChain || operation.opcode == Op::OpInBoundsPtrAccessChain)
    pointer = offsetBy(builder, pointer, operation.operand(next++).first(), type->bytes);
  for (; next < operation.words.size(); ++next) {
    if (type->kind == Type::Kind::Struct) {
      uint64_t member = operation.constant(next);
      pointer =
          offsetBy(builder, pointer, builder.constant(Scalar::I64, type->offsetOf(member)), 1);
      type = &type->part(member);
    } else {
      type = &type->part(0);
      pointer = offsetBy(builder, pointer, operation.operand(next).first(), type->bytes);
    }
  }
  return {pointer};
}

Rows copyMemory(Builder &builder, const Operation &operation) {
  Value target = operation.operand(0);
  Row to = target.first(), from = operation.operand(1).first();
  Row size = operation.opcode == Op::OpCopyMemorySized
                 ? operation.operand(2).first()
                 : builder.constant(Scalar::I64, target.type->pointee().bytes);
  builder.noteWrite(to, target.type->storage, 1, 1);
  builder.emit([=](Subgroup &subgroup) {
    for (int lane : LanesOf(subgroup.mask))
      if (uint64_t bytes = subgroup.get(size, lane)) {
        const std::byte *source = subgroup.read(lane, subgroup.get(from, lane), bytes);
        subgroup.write(lane, subgroup.get(to, lane), bytes,
                       std::vector(source, source + bytes).data());
      }
  });
  return {};
}

/// `vloadn`, `vstoren` and their variants that convert to and from 16-bit floats.
struct VectorAccess {
  bool stores, halves, aligned;

  Rows operator()(Builder &builder, const Operation &operation) const {
    const Type &type = stores ? *operation.operand(0).type : operation.type();
    Scalar stored = halves ? Scalar::F16 : type.scalar;
    std::vector<Leaf> leaves;
    leaves.reserve(type.scalars);
    for (uint64_t i = 0; i < type.scalars; ++i)
      leaves.push_back({i * bytesOf(stored), stored});
    uint64_t stride = (aligned ? std::bit_ceil(type.scalars) : type.scalars) * bytesOf(stored);
    uint64_t alignment = aligned ? stride : bytesOf(stored);
    Value pointer = operation.operand(1 + stores);
    pointer.rows = {offsetBy(builder, pointer.first(), operation.operand(stores).first(), stride)};

    Rows rows = stores ? operation.operand(0).rows : load(builder, pointer, leaves, alignment);
    std::optional<Rounding> rounding;
    if (stores && operation.words.size() > 3)
      rounding = Rounding(operation.literal(3) & 3);
    for (Row &row : rows)
      row = convert(builder, row, stores ? stored : type.scalar, false, rounding);
    if (!stores)
      return rows;
    store(builder, pointer, leaves, rows, alignment);
    return {};
  }
};

/// cl_intel_subgroups: scalar i of lane l lies at l + i times the subgroup's width.
Rows subgroupBlockAccess(Builder &builder, const Operation &operation) {
  Value pointer = operation.operand(0);
  bool writing = operation.words.size() > 1;
  if (pointer.type->kind != Type::Kind::Pointer)
    unsupported(operation.name(), " is not simulated on images");
  Rows rows = writing ? operation.operand(1).rows : builder.newRows(operation.type());
  if (writing)
    builder.noteWrite(pointer.first(), pointer.type->storage, rows.at(0).bytes(), 4);
  builder.emit([=, at = pointer.first(), name = operation.name()](Subgroup &subgroup) {
    subgroup.requireAllLanes(name);
    uint64_t address = subgroup.get(at, 0), bytes = uint64_t{rows.at(0).bytes()} * subgroup.lanes;
    for (int lane : LanesOf(subgroup.mask))
      if (subgroup.get(at, lane) != address)
        subgroup.fail(Problem::BlockRule, lane, name + ": the pointer differs from lane to lane",
                      subgroup.get(at, lane));
    if (address % 4 != 0)
      subgroup.fail(Problem::BlockRule, wholeSubgroup,
                    name + ": the address must be a multiple of 4 bytes", address);
    if (address % 16 != 0 && (writing || LocalAddresses::holds(address)))
      subgroup.breach(Problem::BlockRule, wholeSubgroup,
                      name + ": the address must be a multiple of 16 bytes", address);
    for (Row row : rows) {
      if (writing)
        subgroup.write(wholeSubgroup, address, bytes, subgroup.row<std::byte>(row));
      else
        std::memcpy(subgroup.row<std::byte>(row), subgroup.read(wholeSubgroup, address, bytes),
                    bytes);
      address += bytes;
    }
  });
  return writing ? Rows() : rows;
}

} // namespace

Row offsetBy(Builder &builder, Row pointer, Row index, uint64_t stride) {
  if (builder.constantIn(index) == 0)
    return pointer;
  Row moved = builder.lanewise(offsetRoutine(index.type), Scalar::I64,
                               {pointer, index, builder.constant(Scalar::I64, stride)});
  builder.derive(moved, pointer);
  return moved;
}

Rows load(Builder &builder, const Value &pointer, const std::vector<Leaf> &leaves,
          uint64_t alignment) {
  std::optional<Rows> own = builder.privateRows(pointer.first(), leaves);
  if (own && pointer.type->storage == spv::StorageClass::Input)
    return *own;
  Rows rows;
  for (Leaf leaf : leaves)
    rows.push_back(builder.newRow(leaf.scalar));
  if (own)
    builder.copy(rows, *own);
  else
    for (const Run &run : runsOf(leaves, rows))
      emitTransfer<false>(builder, pointer.first(), run, alignment);
  return rows;
}

void store(Builder &builder, const Value &pointer, const std::vector<Leaf> &leaves,
           const Rows &value, uint64_t alignment) {
  if (std::optional<Rows> own = builder.privateRows(pointer.first(), leaves)) {
    builder.copy(*own, value);
    return;
  }
  for (const Run &run : runsOf(leaves, value)) {
    builder.noteWrite(pointer.first(), pointer.type->storage, run.rows.size() * run.rows[0].bytes(),
                      alignment | run.offset);
    emitTransfer<true>(builder, pointer.first(), run, alignment);
  }
}

void addMemoryAccess(Handlers &handlers) {
  using enum Op;
  using namespace OpenCLLIB;
  handlers.add({OpVariable}, defineVariable);
  handlers.add({OpAccessChain, OpInBoundsAccessChain, OpPtrAccessChain, OpInBoundsPtrAccessChain},
               accessChain);
  handlers.add({OpLoad}, [](Builder &builder, const Operation &operation) {
    return load(builder, operation.operand(0), operation.type().leaves(),
                claimedAlignment(operation, 1, operation.type()));
  });
  handlers.add({OpStore}, [](Builder &builder, const Operation &operation) {
    Value value = operation.operand(1);
    store(builder, operation.operand(0), value.type->leaves(), value.rows,
          claimedAlignment(operation, 2, *value.type));
    return Rows();
  });
  handlers.add({OpCopyMemory, OpCopyMemorySized}, copyMemory);

  handlers.add({extendedOp(Vloadn)}, VectorAccess{false, false, false});
  handlers.add({extendedOp(Vload_half), extendedOp(Vload_halfn)}, VectorAccess{false, true, false});
  handlers.add({extendedOp(Vloada_halfn)}, VectorAccess{false, true, true});
  handlers.add({extendedOp(Vstoren)}, VectorAccess{true, false, false});
  handlers.add({extendedOp(Vstore_half), extendedOp(Vstore_half_r), extendedOp(Vstore_halfn),
                extendedOp(Vstore_halfn_r)},
               VectorAccess{true, true, false});
  handlers.add({extendedOp(Vstorea_halfn), extendedOp(Vstorea_halfn_r)},
               VectorAccess{true, true, true});

  handlers.add({OpSubgroupBlockReadINTEL, OpSubgroupBlockWriteINTEL}, subgroupBlockAccess);
  handlers.builtins["intel_sub_group_block_read"] = subgroupBlockAccess;
  handlers.builtins["intel_sub_group_block_write"] = subgroupBlockAccess;
  // A prefetch changes no result, and may point anywhere.
  Handler nothing = [](Builder &, const Operation &) { return Rows(); };
  handlers.add({extendedOp(Prefetch), opSubgroupPrefetch}, nothing);
  handlers.builtins["intel_sub_group_block_prefetch"] = handlers.builtins["prefetch"] = nothing;
}

} // namespace lh::sim::xe
