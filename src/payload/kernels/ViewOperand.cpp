#include "payload/kernels/ViewOperand.h"

namespace lh::payload {

static Json traitsOf(const Windows &windows) {
  // How far any window's corner lies from the image's, or a tap from its window's.
  int64_t reach = 0, stride = 1, pixels = 1;
  for (const Windows::Axis &axis : windows.axes) {
    int64_t lastStart = (axis.windows - 1) * axis.stride - axis.padding;
    reach = std::max({reach, axis.padding, std::abs(lastStart - (axis.size - 1)),
                      (axis.taps - 1) * axis.dilation});
    stride = std::max(stride, axis.stride);
    pixels *= axis.size;
  }
  return {{"form", "windows"},
          {"channels", windows.channels()},
          {"taps", windows.taps()},
          {"run", windows.run()},
          {"axes", windows.axes.size()},
          {"pixels", pixels},
          {"reach", reach},
          {"stride", stride},
          {"row_windows", windows.axes.back().windows}};
}

static Json traitsOf(Quantized view) {
  return {{"form", "quantized"},
          {"bits", view.bits},
          {"group", view.group()},
          {"weight_type", lh::nameOf(*dtypeOf(view.weight.getResultTypes()[0]))},
          {"scaled", view.scale != nullptr}};
}

Value addView(KernelFunction &function, Value matrix, Json &traits) {
  UnrealizedConversionCastOp view = viewBehind(matrix);
  IRMapping arguments;
  for (Value stored : view.getInputs())
    arguments.map(stored, function.addInput(stored, function.shapes.shape(stored)));

  if (std::optional<Windows> windows = Windows::behind(matrix))
    traits.update(traitsOf(*windows));
  if (std::optional<Grouped> groups = Grouped::behind(matrix))
    traits.update({{"form", "grouped"}, {"groups", groups->count()}});
  if (std::optional<Quantized> quantized = Quantized::behind(matrix)) {
    traits.update(traitsOf(*quantized));
    // Before the kernel's function, and so outside it.
    OpBuilder outside(function.b.getBlock()->getParentOp());
    for (func::FuncOp scalars : {quantized->weight, quantized->scale})
      if (scalars)
        outside.clone(*scalars);
  }
  return function.b.clone(*view, arguments)->getResult(0);
}

} // namespace lh::payload
