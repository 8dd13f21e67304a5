#pragma once

#include "capi/FormulaTable.h"
#include "lh/lh.h"
#include "workload/Workload.h"

namespace lh::capi {

/// The value of each cell of a `FormulaTable`, in one call.
using Values = std::vector<int64_t>;

/// A tensor's type and sizes, in the cells of a table.
struct SizedTensor {
  DType type;
  std::vector<FormulaTable::Cell> shape;

  /// Stops at 2^60, so that sums of them cannot overflow.
  uint64_t bytes(const Values &values) const;
};

/// An input or an output.
struct Parameter : SizedTensor {
  Declaration declared;
  /// As a caller is told of it.
  lh_tensor general = {};
  /// For an input's dynamic sizes: the dimension, and the cell that takes the caller's value.
  std::vector<std::pair<size_t, FormulaTable::Cell>> given;
  /// Such as "input 'a'".
  std::string label;

  /// Each of these throws `Failure` unless the caller's tensor fits.
  void requireForm(const lh_tensor &tensor) const;
  void requireShape(const lh_tensor &tensor, const Values &values) const;
  void requireAddress(const lh_tensor &tensor, const Values &values, uint64_t alignment) const;
};

/// What a kernel takes and gives, and how its dynamic sizes follow from a caller's inputs.
class Parameters {
public:
  /// Defines the dynamic sizes in `table`. Throws std::exception if that cannot be done.
  Parameters(const Workload &workload, FormulaTable &table);

  /// Puts the sizes that `tensor` gives into `values`.
  static void read(const Parameter &input, const lh_tensor &tensor, Values &values);
  /// Whether the call has nothing to compute. Else throws unless kernels take its dynamic sizes.
  bool isEmpty(const Values &values) const;
  Sizes sizesIn(const Values &values) const;

  std::vector<Parameter> inputs, outputs;

private:
  void defineSizes(bool byConstants, FormulaTable &table) const;

  std::vector<std::pair<std::string, FormulaTable::Cell>> dynamic;
};

} // namespace lh::capi
