#pragma once

#include "capi/Runner.h"

namespace lh::capi {

/// A bundle's point, loaded on a device. Its functions throw `Failure`, `Error` or `DeviceError`.
class Kernel {
public:
  Kernel(const fs::path &folder, const lh_options &options);
  /// The kernel that has these for its constant inputs.
  Kernel bind(const lh_tensor *constants, void *queue) const;

  const std::string &target() const;
  /// Those that a call gives.
  size_t inputCount() const { return open.size(); }
  const Parameter &input(size_t index) const;
  const std::vector<Parameter> &outputs() const;

  /// Returns the workspace's bytes.
  uint64_t infer(const lh_tensor *inputs, lh_tensor *outputs) const;
  void launch(const lh_tensor *inputs, const lh_tensor *outputs, Workspace workspace,
              void *queue) const;

private:
  struct Code;
  struct Constants;

  /// Fills the frame's values, and checks the inputs' shapes.
  void size(const lh_tensor *inputs, Frame &frame) const;
  void requireApart(const lh_tensor *inputs, const lh_tensor *outputs, Workspace workspace,
                    const Values &values) const;
  const Repacked *repacked() const;

  std::shared_ptr<const Code> code;
  /// Null until they are bound.
  std::shared_ptr<const Constants> constants;
  /// The number, among all inputs, of each that a call gives.
  std::vector<size_t> open;
};

} // namespace lh::capi
