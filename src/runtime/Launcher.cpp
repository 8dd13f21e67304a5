#include "runtime/Launcher.h"

namespace lh {

Dispatch dispatchOf(const bundle::Program &program, const bundle::Launch &launch,
                    const Bindings &bindings) {
  Dispatch dispatch{launch.grid};
  for (const bundle::Argument &argument : launch.arguments) {
    if (argument.buffer.empty()) {
      dispatch.words.push_back(argument.value);
      continue;
    }
    size_t buffer = program.bufferIndex(argument.buffer);
    dispatch.words.push_back(bindings[buffer]);
    if (argument.box.empty())
      continue;
    TensorSpec tensor = program.buffers[buffer].tensor;
    if (!argument.shape.empty())
      tensor = Declaration{tensor.name, tensor.type, argument.shape}.at({});
    std::ranges::copy(tensor.shape, std::back_inserter(dispatch.boxedShapes));
  }
  return dispatch;
}

} // namespace lh
