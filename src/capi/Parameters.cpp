#include "capi/Parameters.h"

#include "capi/Failure.h"

#include <algorithm>

namespace lh::capi {

static_assert(static_cast<int>(DType::F8E5M2FNUZ) == LH_F8E5M2FNUZ, "the two are in one order");

uint64_t SizedTensor::bytes(const Values &values) const {
  constexpr __uint128_t most = uint64_t{1} << 60;
  uint64_t count = bytesOf(type);
  for (FormulaTable::Cell size : shape)
    count = std::min(__uint128_t{count} * static_cast<uint64_t>(values[size]), most);
  return count;
}

static std::string shapeOf(const lh_tensor &tensor) {
  return cat('[', join(std::span(tensor.shape, tensor.rank)), ']');
}

void Parameter::requireForm(const lh_tensor &tensor) const {
  // A C caller's enumeration may hold any number.
  auto number = std::bit_cast<uint32_t>(tensor.dtype);
  if (number != static_cast<uint32_t>(type))
    badArgument(label, " is of ",
                number <= LH_F8E5M2FNUZ ? nameOf(static_cast<DType>(number)) : cat("type ", number),
                ", and the kernel takes ", nameOf(type));
  if (tensor.rank != general.rank)
    badArgument(label, " has ", tensor.rank, " dimension(s), and the kernel takes [",
                join(declared.shape), ']');
}

void Parameter::requireShape(const lh_tensor &tensor, const Values &values) const {
  for (size_t i = 0; i < shape.size(); ++i)
    if (tensor.shape[i] != values[shape[i]] || tensor.shape[i] < 0)
      badArgument(label, " is ", shapeOf(tensor), ", and the kernel takes [", join(declared.shape),
                  ']',
                  general.shape[i] == LH_DYNAMIC
                      ? cat(", where ", declared.shape[i], " is ", values[shape[i]])
                      : "");
}

void Parameter::requireAddress(const lh_tensor &tensor, const Values &values,
                               uint64_t alignment) const {
  if (!tensor.data && bytes(values) > 0)
    badArgument(label, " has no data");
  if (reinterpret_cast<uint64_t>(tensor.data) & (alignment - 1))
    badArgument(label, " is at ", tensor.data, ", and its alignment must be ", alignment, " bytes");
}

static Parameter parameterOf(const Declaration &declared, const char *role) {
  Parameter parameter{{declared.type}, declared};
  parameter.label = cat(role, " '", declared.name, "'");
  if (declared.shape.size() > LH_MAX_RANK)
    throw std::invalid_argument(cat(parameter.label, " has over ", LH_MAX_RANK, " dimensions"));
  parameter.general.dtype = static_cast<lh_dtype>(declared.type);
  for (const Json &size : shapeToJson(declared.shape))
    parameter.general.shape[parameter.general.rank++] =
        size.is_number() ? size.get<int64_t>() : LH_DYNAMIC;
  return parameter;
}

Parameters::Parameters(const Workload &workload, FormulaTable &table) {
  Signature signature = workload.signature();
  for (const Declaration &declared : signature.inputs) {
    Parameter &input = inputs.emplace_back(parameterOf(declared, "input"));
    for (size_t i = 0; i < declared.shape.size(); ++i)
      if (input.general.shape[i] == LH_DYNAMIC)
        input.given.emplace_back(i, table.addGiven());
  }
  for (const Declaration &declared : signature.outputs)
    outputs.push_back(parameterOf(declared, "output"));

  // Constant inputs go first, so that binding them settles their sizes.
  for (bool constant : {true, false})
    defineSizes(constant, table);

  for (const std::string &name : workload.dynamic())
    if (table.defines(name))
      dynamic.emplace_back(name, table.add(name));
  for (std::vector<Parameter> *list : {&inputs, &outputs})
    for (Parameter &parameter : *list)
      for (const std::string &size : parameter.declared.shape)
        parameter.shape.push_back(table.add(size));
}

void Parameters::defineSizes(bool byConstants, FormulaTable &table) const {
  std::vector<std::pair<std::string, FormulaTable::Cell>> equations;
  for (const Parameter &input : inputs)
    for (auto [dimension, cell] : input.given)
      if (input.declared.constant == byConstants)
        equations.emplace_back(input.declared.shape[dimension], cell);
  // The simplest go first: a division may have lost its remainder.
  std::ranges::sort(equations, {},
                    [](const auto &equation) { return std::ranges::count(equation.first, ' '); });
  for (bool solved = true; std::exchange(solved, false);)
    for (const auto &[formula, cell] : equations)
      solved |= table.solve(formula, cell);
}

void Parameters::read(const Parameter &input, const lh_tensor &tensor, Values &values) {
  input.requireForm(tensor);
  for (auto [dimension, cell] : input.given)
    values[cell] = tensor.shape[dimension];
}

bool Parameters::isEmpty(const Values &values) const {
  for (const auto &[name, cell] : dynamic) {
    if (values[cell] >= 1 && values[cell] <= maxDynamicSize)
      continue;
    if (std::ranges::all_of(outputs, [&](const Parameter &out) { return out.bytes(values) == 0; }))
      return true;
    badArgument("these inputs make ", name, ' ', values[cell], ", and a dynamic size is from 1 to ",
                maxDynamicSize);
  }
  return false;
}

Sizes Parameters::sizesIn(const Values &values) const {
  Sizes sizes;
  for (const auto &[name, cell] : dynamic)
    sizes[name] = values[cell];
  return sizes;
}

} // namespace lh::capi
