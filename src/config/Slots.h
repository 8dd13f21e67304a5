#pragma once

// What the expressions of schedules and configs can name.

#include "expr/Env.h"
#include "expr/Scope.h"

namespace lh {

/// Every name that an expression can read has a numbered slot. The workload's come first; a
/// schedule's parameters follow, from `FirstParam`.
namespace slot {
enum : int {
  M,
  N,
  K,
  Batch,
  Batched,
  TypeA,
  TypeB,
  TypeAcc,
  TypeOut,
  TransposeA,
  TransposeB,
  Accumulate,
  PostOps,
  Dynamic,
  Layers,
  Source,
  /// The keys of workload files have these, as `slotOfKey` hands them out.
  FirstKey,
  BoundOfM = FirstKey + 48,
  BoundOfN,
  BoundOfK,
  Arch,
  Schedule,
  /// The traits of the kernel that is being planned.
  Kernel,
  FirstParam
};
} // namespace slot

/// The slot of a key that a workload file declares, which is the same in every workload. m, n, k
/// and batch have their own.
int slotOfKey(const std::string &name, const Place &place);
/// The key of a `workload` map that sets a slot; empty for none.
std::string keyOfSlot(int index);

/// The names of types, and the functions of types and micro-kernels. It has no slots.
Scope baseScope();
/// That, with the slots before `FirstParam` and the names that follow from them.
Scope scheduleScope();

} // namespace lh
