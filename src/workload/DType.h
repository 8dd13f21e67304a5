#pragma once

#include "support/Json.h"

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace lh {

enum class DType {
  F64,
  F32,
  F16,
  BF16,
  F8E4M3,
  F8E5M2,
  I8,
  I32,
  I16,
  I64,
  I1,
  /// The 8-bit floats of AMD's gfx942. They have no infinity, and -0 is their one NaN.
  F8E4M3FNUZ,
  F8E5M2FNUZ
};

const std::string &nameOf(DType type);
/// An i1 takes a byte, which is 0 or 1.
int bytesOf(DType type);
bool isInteger(DType type);
/// The distance from 1 to the next larger value; 0 for integers.
double epsilonOf(DType type);
/// The type that products of `input` are summed in, unless the workload names another.
DType accumulatorFor(DType input);

/// Takes the usual spellings too: FP16, float16, half, int8.
std::optional<DType> parseDType(std::string_view name);
std::vector<std::string> dtypeNames();
/// Throws std::exception on what names no type.
DType dtypeFromJson(const Json &json);

double loadValue(DType type, const std::byte *from);
/// Floats round to nearest even; integers wrap.
void storeValue(DType type, double value, std::byte *to);
double roundTo(DType type, double value);

} // namespace lh
