#pragma once

#include "passes/Ir.h"

namespace lh {

std::unique_ptr<Pass> createVectorizeTiles();
std::unique_ptr<Pass> createRepack();
std::unique_ptr<Pass> createSplitK();
std::unique_ptr<Pass> createOutlineKernels();
std::unique_ptr<Pass> createApproximateMath();
std::unique_ptr<Pass> createWidenFloat8();

/// On an index that the payload takes: its formula in the workload's dynamic sizes.
constexpr StringLiteral sizeAttribute = "lh.size";
/// On an scf.forall: what to append to the function's name to name its kernel.
constexpr StringLiteral kernelSuffixAttribute = "lh.kernel_suffix";
/// On an scf.forall and then on its kernel: a subgroup's tile, where it is not the product's.
constexpr StringLiteral subgroupTileAttribute = "lh.subgroup_tile";
/// On the gpu.module: the options for the driver's compiler.
constexpr StringLiteral buildFlagsAttribute = "lh.build_flags";
/// On a cast of a buffer that a launch takes: it is passed as a tensor map with this box.
constexpr StringLiteral tensorMapBoxAttribute = "lh.tensor_map_box";
/// On a launch whose kernel itself waits for the one before.
constexpr StringLiteral earlyStartAttribute = "lh.early_start";

} // namespace lh
