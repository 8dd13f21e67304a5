#pragma once

#include "config/WorkloadSlots.h"
#include "targets/Costs.h"
#include "workload/Forms.h"

namespace lh {

/// What a contraction's form changes about its costs.
struct Form {
  explicit Form(const Env &env)
      : Form(env[slot::Kernel].contains("form") ? env[slot::Kernel] : plainOperands()) {}

  double bytesOfWeight(const Matmul &product) const {
    return bits > 0 ? bits / 8 : bytesOf(product.b);
  }
  /// K, where each tap of a window is filled up to whole steps.
  double depthOf(const Matmul &product, double step) const {
    return channels > 0 ? taps * piecesOf(channels, step) * step : static_cast<double>(product.k);
  }
  /// Groups end anywhere, and so on average in the middle of a tile.
  double rowsOfTiles(const Matmul &product, double height) const {
    auto rows = static_cast<double>(product.m);
    return groups > 1 ? std::max(std::min(groups, rows), std::ceil(rows / height + groups / 2))
                      : piecesOf(rows, height);
  }
  double bytesOfA(const Matmul &product) const {
    return 1.0 * product.batches() * product.m * product.k * bytesOf(product.a) *
           std::min(1.0, stride * stride / taps);
  }
  double bytesOfB(const Matmul &product) const {
    return 1.0 * product.batches() * product.n * product.k * bytesOfWeight(product) * products *
           std::min<double>(groups, product.m);
  }
  /// Every stored input read once, and the output written once.
  double tensorBytes(const Matmul &product) const {
    double plain = 1.0 * product.batches() * product.k *
                   (1.0 * product.m * bytesOf(product.a) + 1.0 * product.n * bytesOf(product.b));
    return tensorBytesOf(product) - plain + bytesOfA(product) + bytesOfB(product);
  }

  /// As a schedule reads them under `operands`.
  double products, bits, groups, channels, taps, stride, rowWindows;
  bool scaled, constantB;

private:
  explicit Form(const Json &traits)
      : products(traits["products"]), bits(traits["bits"]), groups(traits["groups"]),
        channels(traits["channels"]), taps(traits["taps"]), stride(traits["stride"]),
        rowWindows(traits["row_windows"]), scaled(traits["scaled"]),
        constantB(traits["constant_b"]) {}
};

} // namespace lh
