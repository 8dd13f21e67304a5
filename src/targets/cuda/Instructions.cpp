#include "targets/cuda/Instructions.h"

#include "support/Text.h"

namespace lh::cuda {

Value Instructions::assembly(const std::string &text, const std::string &constraints, Type result,
                             ValueRange operands, bool hasEffects) const {
  return LLVM::InlineAsmOp::create(b, result, operands, text, constraints, hasEffects,
                                   /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr,
                                   nullptr)
      .getRes();
}

/// It gives `count` floats, which start as `sums` unless there are none.
Values Instructions::withSums(const std::string &text, size_t count, ValueRange sums,
                              ValueRange inputs) const {
  std::vector<std::string> constraints(count, "=f");
  for (Value input : inputs)
    constraints.emplace_back(input.getType().isInteger(64) ? "l" : "r");
  for (size_t i = 0; i < sums.size(); ++i)
    constraints.push_back(cat(i));
  auto record =
      LLVM::LLVMStructType::getLiteral(b.getContext(), SmallVector<Type>(count, b.getF32Type()));
  Value all = assembly(text, join(constraints, ","), record, joined({inputs, sums}));
  Values results;
  for (int64_t i = 0; i < int64_t(count); ++i)
    results.push_back(LLVM::ExtractValueOp::create(b, all, i));
  return results;
}

Values Instructions::descriptors(Int offset, int64_t panelDistance, ArrayRef<int64_t> steps) const {
  constexpr int64_t unit = 16, high = 1 << 30 | swizzleAlignment / unit;
  Int address = number(LLVM::PtrToIntOp::create(b, b.getI32Type(), shared(offset)));
  Int low = address % (1 << 18) / unit + (panelDistance / unit << 16);
  return llvm::map_to_vector(steps, [&](int64_t step) -> Value {
    return (low + step / unit).as(b.getI64Type()).with<arith::OrIOp>(high << 32);
  });
}

Values Instructions::multiply(int64_t columns, ValueRange sums, ValueRange a, Value right,
                              bool rightIsTransposed) const {
  size_t count = columns / 2;
  auto list = [](size_t first, size_t end) {
    std::vector<std::string> slots;
    for (size_t i = first; i < end; ++i)
      slots.push_back(cat('$', i));
    return slots.size() == 1 ? slots.front() : cat('{', join(slots), '}');
  };
  std::string text =
      cat("wgmma.mma_async.sync.aligned.m64n", columns, "k16.f32.", type, '.', type, ' ',
          list(0, count), ", ", list(count, count + a.size()), ", $", count + a.size(), ", ",
          int(!sums.empty()), ", 1, 1, ", a.size() == 1 ? "0, " : "", int(rightIsTransposed), ';');
  return withSums(text, count, sums, joined({a, {right}}));
}

Values Instructions::multiplyInWarp(ValueRange sums, ValueRange a, ValueRange right) const {
  return withSums(cat("mma.sync.aligned.m16n8k16.row.col.f32.", type, '.', type,
                      ".f32 {$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$0, $1, $2, $3};"),
                  sums.size(), sums, joined({a, right}));
}

Values Instructions::await(ValueRange sums, int64_t running) const {
  NVVM::WgmmaWaitGroupSyncOp::create(b, running);
  return pin(sums);
}

Values Instructions::pin(ValueRange values) const {
  return withSums("", values.size(), values, {});
}

Values Instructions::roundPairs(ValueRange values) const {
  Values pairs;
  for (size_t i = 0; i < values.size(); i += 2)
    pairs.push_back(assembly(cat("cvt.rn.", type, "x2.f32 $0, $1, $2;"), "=r,f,f", b.getI32Type(),
                             {values[i + 1], values[i]}, /*hasEffects=*/false));
  return pairs;
}

Value Instructions::exp2(Value x) const {
  return assembly("ex2.approx.ftz.f32 $0, $1;", "=f,f", b.getF32Type(), x, /*hasEffects=*/false);
}

Value Instructions::exchange(Value value, int64_t laneDistance) const {
  return NVVM::ShflOp::create(b, value.getType(), number(-1), value, number(laneDistance),
                              number(warpThreads - 1), NVVM::ShflKind::bfly, nullptr);
}

Value Instructions::anyInWarp(Value condition) const {
  return NVVM::VoteSyncOp::create(b, b.getI1Type(), number(-1), condition, NVVM::VoteSyncKind::any);
}

void Instructions::prefetchTensorMap(Value map) const {
  assembly("prefetch.tensormap [$0];", "l", nullptr, map);
}

void Instructions::copyAsync(Int offset, Value source, Value bytes) const {
  Value target = LLVM::PtrToIntOp::create(b, b.getI32Type(), shared(offset));
  assembly("cp.async.cg.shared.global [$0], [$1], 16, $2;", "r,l,r,~{memory}", nullptr,
           {target, source, bytes});
}

void Instructions::awaitCopies() const { assembly("cp.async.wait_all;", "~{memory}", nullptr, {}); }

void Instructions::fenceForProducts() const {
  assembly("fence.proxy.async.shared::cta;", "~{memory}", nullptr, {});
}

void Instructions::syncWarp() const { NVVM::SyncWarpOp::create(b, number(-1)); }

void Instructions::waitAt(Int barrier, int64_t threads) const {
  assembly(cat("bar.sync $0, ", threads, ';'), "r,~{memory}", nullptr, barrier.value);
}

void Instructions::arriveAt(Int barrier, int64_t threads) const {
  assembly(cat("bar.arrive $0, ", threads, ';'), "r,~{memory}", nullptr, barrier.value);
}

} // namespace lh::cuda
