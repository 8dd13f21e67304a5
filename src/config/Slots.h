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
  BoundOfM,
  BoundOfN,
  BoundOfK,
  Arch,
  Schedule,
  FirstParam
};
} // namespace slot

/// The names of types, and the functions of types and micro-kernels. It has no slots.
Scope baseScope();
/// That, with the slots before `FirstParam` and the names that follow from them.
Scope scheduleScope();

} // namespace lh
