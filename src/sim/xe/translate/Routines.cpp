#include "sim/xe/translate/Routines.h"

#include "sim/Processor.h"
#include "sim/xe/Subgroup.h"

#include <cmath>
#include <spirv/unified1/OpenCL.std.h>

namespace lh::sim::xe {
namespace {

template <typename Function, typename Out, typename... In, size_t... Index>
[[gnu::always_inline]] inline void mapLanes(const Step *step, std::byte *frame,
                                            std::index_sequence<Index...>) {
  Out results[narrowLanes];
  for (int lane = 0; lane < narrowLanes; ++lane)
    results[lane] = Out(Function()(reinterpret_cast<const In *>(frame + step->in[Index])[lane]...));
  std::memcpy(frame + step->out, results, sizeof results);
}

template <typename Function, typename Out, typename... In>
const Step *plainRoutine(const Step *step, std::byte *frame, Subgroup *) {
  mapLanes<Function, Out, In...>(step, frame, std::index_sequence_for<In...>());
  return step + 1;
}

template <typename Function, typename Out, typename... In>
LH_WITH_AVX2 const Step *wideRoutine(const Step *step, std::byte *frame, Subgroup *) {
  mapLanes<Function, Out, In...>(step, frame, std::index_sequence_for<In...>());
  return step + 1;
}

/// Narrow integers gain too little from wide instructions to be compiled twice.
template <typename Out, typename... In, typename Function>
Step::Routine routine(Function) {
  if constexpr (((sizeof(In) >= 4) || ...) || sizeof(Out) >= 4)
    if (hasAvx2())
      return wideRoutine<Function, Out, In...>;
  return plainRoutine<Function, Out, In...>;
}

/// The specification leaves a division by zero open; here it divides by one.
template <typename T>
[[gnu::always_inline]] inline T quotient(T x, T y) {
  bool overflows = std::is_signed_v<T> && x == std::numeric_limits<T>::min() && y == T(-1);
  T divisor = y == 0 || overflows ? 1 : y;
  if constexpr (sizeof(T) == 8)
    return x / divisor;
  else // this is exact, and the processor does several at once
    return T(double(x) / double(divisor));
}

template <typename U>
Step::Routine integerRoutine(Op opcode) {
  using S = std::make_signed_t<U>;
  // Narrow types would be promoted to int, which may overflow.
  using Wide = std::conditional_t<sizeof(U) == 8, uint64_t, uint32_t>;
  static constexpr unsigned shifts = 8 * sizeof(U) - 1;
  auto binary = [](auto function) { return routine<U, U, U>(function); };
  auto test = [](auto function) { return routine<uint8_t, U, U>(function); };
  switch (opcode) {
  case Op::OpIAdd:
    return binary([](Wide x, Wide y) { return x + y; });
  case Op::OpISub:
    return binary([](Wide x, Wide y) { return x - y; });
  case Op::OpIMul:
    return binary([](Wide x, Wide y) { return x * y; });
  case Op::OpUDiv:
    return binary([](U x, U y) { return quotient(x, y); });
  case Op::OpSDiv:
    return binary([](U x, U y) { return quotient(S(x), S(y)); });
  case Op::OpBitwiseAnd:
    return binary([](U x, U y) { return x & y; });
  case Op::OpBitwiseOr:
    return binary([](U x, U y) { return x | y; });
  case Op::OpBitwiseXor:
    return binary([](U x, U y) { return x ^ y; });
  case Op::OpShiftLeftLogical:
    return binary([](Wide x, U y) { return x << (y & shifts); });
  case Op::OpShiftRightLogical:
    return binary([](U x, U y) { return x >> (y & shifts); });
  case Op::OpShiftRightArithmetic:
    return binary([](U x, U y) { return S(x) >> (y & shifts); });
  case Op::OpIEqual:
    return test([](U x, U y) { return x == y; });
  case Op::OpINotEqual:
    return test([](U x, U y) { return x != y; });
  case Op::OpULessThan:
    return test([](U x, U y) { return x < y; });
  case Op::OpULessThanEqual:
    return test([](U x, U y) { return x <= y; });
  case Op::OpSLessThan:
    return test([](U x, U y) { return S(x) < S(y); });
  case Op::OpSLessThanEqual:
    return test([](U x, U y) { return S(x) <= S(y); });
  case Op::OpSelect:
    return routine<U, uint8_t, U, U>([](uint8_t which, U x, U y) { return which ? x : y; });
  default:
    return nullptr;
  }
}

template <typename F>
Step::Routine floatRoutine(Op opcode) {
  auto binary = [](auto function) { return routine<F, F, F>(function); };
  auto test = [](auto function) { return routine<uint8_t, F, F>(function); };
  switch (uint32_t(opcode)) {
  case uint32_t(Op::OpFAdd):
    return binary([](F x, F y) { return x + y; });
  case uint32_t(Op::OpFSub):
    return binary([](F x, F y) { return x - y; });
  case uint32_t(Op::OpFMul):
    return binary([](F x, F y) { return x * y; });
  case uint32_t(Op::OpFDiv):
    return binary([](F x, F y) { return x / y; });
  case uint32_t(Op::OpFOrdEqual):
    return test([](F x, F y) { return x == y; });
  case uint32_t(Op::OpFOrdNotEqual):
    return test([](F x, F y) { return x < y || x > y; });
  case uint32_t(Op::OpFOrdLessThan):
    return test([](F x, F y) { return x < y; });
  case uint32_t(Op::OpFOrdLessThanEqual):
    return test([](F x, F y) { return x <= y; });
  case uint32_t(Op::OpUnordered):
    return test([](F x, F y) { return std::isunordered(x, y); });
  case firstExtendedOp + OpenCLLIB::Fmax:
    return binary([](F x, F y) { return x < y || std::isnan(x) ? y : x; });
  case firstExtendedOp + OpenCLLIB::Fmin:
    return binary([](F x, F y) { return y < x || std::isnan(x) ? y : x; });
  case firstExtendedOp + OpenCLLIB::Fma:
    return routine<F, F, F, F>([](F x, F y, F z) { return std::fma(x, y, z); });
  default:
    return nullptr;
  }
}

template <typename To, typename From>
[[gnu::always_inline]] inline To saturated(From x) {
  constexpr To least = std::numeric_limits<To>::min(), most = std::numeric_limits<To>::max();
  if (x >= From(most))
    return most;
  if (x <= From(least))
    return least;
  return std::isnan(x) ? 0 : To(x);
}

template <typename From, typename To>
Step::Routine castRoutine() {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>)
    return routine<To, From>([](From x) { return saturated<To>(x); });
  else
    return routine<To, From>([](From x) { return To(x); });
}

template <typename Body>
Step::Routine withNumber(Scalar type, bool isSigned, Body body) {
  if (type == Scalar::F32)
    return body(float());
  if (type == Scalar::F64)
    return body(double());
  return withUnsigned(bytesOf(type), [&]<typename U>(U) {
    return isSigned ? body(std::make_signed_t<U>()) : body(U());
  });
}

template <typename T, int Lanes>
const Step *copyRows(const Step *step, std::byte *frame, Subgroup *subgroup) {
  using Values = std::array<T, Lanes>;
  auto *to = reinterpret_cast<Values *>(frame + step->out);
  const auto *from = reinterpret_cast<const Values *>(frame + step->in[0]);
  uint32_t count = step->in[1];
  if (subgroup->mask != subgroup->present)
    for (int lane : LanesOf(subgroup->mask))
      for (uint32_t i = 0; i < count; ++i)
        to[i][lane] = from[i][lane];
  else if (count == 1)
    *to = *from;
  else
    std::memcpy(to, from, count * sizeof(Values));
  return step + 1;
}

} // namespace

Step::Routine arithmeticRoutine(Op opcode, Scalar type) {
  if (opcode != Op::OpSelect && isFloat(type))
    return type == Scalar::F64 ? floatRoutine<double>(opcode) : floatRoutine<float>(opcode);
  return withUnsigned(bytesOf(type), [&]<typename U>(U) { return integerRoutine<U>(opcode); });
}

Step::Routine conversionRoutine(Scalar from, Scalar to, bool isSigned) {
  using enum Scalar;
  if (from == F16 && to == F32)
    return castRoutine<_Float16, float>();
  if (from == F32 && to == F16)
    return castRoutine<float, _Float16>();
  if (from == BF16 && to == F32)
    return routine<uint32_t, uint16_t>([](uint32_t bits) { return bits << 16; });
  if (from == F32 && to == BF16)
    return routine<uint16_t, float>([](float x) { return toBrainFloat(x); });
  if (from == F16 || from == BF16 || to == F16 || to == BF16)
    return nullptr;
  return withNumber(from, isSigned, [&]<typename From>(From) {
    return withNumber(to, isSigned, []<typename To>(To) -> Step::Routine {
      if constexpr (std::is_integral_v<From> && std::is_integral_v<To>)
        return castRoutine<From, std::make_unsigned_t<To>>();
      else
        return castRoutine<From, To>();
    });
  });
}

Step::Routine offsetRoutine(Scalar index) {
  return withUnsigned(bytesOf(index), []<typename U>(U) {
    using S = std::make_signed_t<U>;
    return routine<uint64_t, uint64_t, S, uint64_t>(
        [](uint64_t base, int64_t count, uint64_t stride) { return base + count * stride; });
  });
}

Step::Routine copyRoutine(uint32_t bytes, int lanes) {
  return withUnsigned(bytes, [&]<typename T>(T) {
    return lanes == narrowLanes ? copyRows<T, narrowLanes> : copyRows<T, mostLanes>;
  });
}

Mask lanesWhere(const std::byte *conditions, int lanes) {
  // The product gathers the low bits of eight bytes in its top byte.
  constexpr uint64_t lowBits = 0x0101'0101'0101'0101, gather = 0x0102'0408'1020'4080;
  Mask mask = 0;
  for (int lane = 0; lane < lanes; lane += 8) {
    uint64_t eight;
    std::memcpy(&eight, conditions + lane, sizeof eight);
    mask |= Mask((eight & lowBits) * gather >> 56) << lane;
  }
  return mask;
}

} // namespace lh::sim::xe
