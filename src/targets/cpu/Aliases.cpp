// Passes that released schedules name. Each applies the step of a transform op wherever it fits.

#include "targets/cpu/Steps.h"

#include <mlir/Transforms/RegionUtils.h>

namespace lh::cpu {
namespace {

template <typename Derived>
using Alias = SimplePass<Derived, affine::AffineDialect, memref::MemRefDialect, scf::SCFDialect>;

struct RegisterTiles : Alias<RegisterTiles> {
  static constexpr auto name = "lh-cpu-register-tiles";
  static constexpr auto summary = "An alias of transform.lh.cpu.register_tiles";
  ListOption<int64_t> tile{*this, "tile", llvm::cl::desc("Rows and columns")};
  Option<bool> alongK{*this, "along-k",
                      llvm::cl::desc("Multiply rows of a and of a transposed b, as dot products")};

  LogicalResult run(Operation *root) {
    if (failed(rewriteEach<vector::ContractionOp>(
            root, [&](auto op) { return tileForRegisters(op, tile, alongK); })))
      return failure();
    IRRewriter rewriter(root->getContext());
    (void)runRegionDCE(rewriter, root->getRegions());
    return success();
  }
};

struct Prefetch : Alias<Prefetch> {
  static constexpr auto name = "lh-cpu-prefetch";
  static constexpr auto summary = "An alias of transform.lh.cpu.prefetch";
  Option<bool> a{*this, "a", llvm::cl::desc("The next rows of a")};
  Option<bool> b{*this, "b", llvm::cl::desc("The next K step of b")};
  Option<bool> out{*this, "out", llvm::cl::desc("The tile's output, and what its epilogue reads")};
  Option<int64_t> ahead{*this, "ahead", llvm::cl::desc("The row of b that is so many steps ahead")};

  LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(
        root, [&](auto product) { return prefetchAround(product, {a, b, out, ahead}); });
  }
};

struct Pack : Alias<Pack> {
  static constexpr auto name = "lh-cpu-pack";
  static constexpr auto summary = "An alias of transform.lh.cpu.pack";
  Option<std::string> operand{*this, "operand", llvm::cl::desc("a or b")};
  Option<int64_t> lanes{*this, "lanes", llvm::cl::desc("Sums in a register"), llvm::cl::init(8)};

  LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(
        root, [&](auto product) { return packOperand(product, operand, lanes); });
  }
};

struct PackGroups : Alias<PackGroups> {
  static constexpr auto name = "lh-cpu-pack-groups";
  static constexpr auto summary = "An alias of transform.lh.cpu.pack_groups";
  Option<int64_t> size{*this, "size", llvm::cl::desc("Neighbours in a word"), llvm::cl::init(2)};
  Option<int64_t> lanes{*this, "lanes", llvm::cl::desc("Sums in a register"), llvm::cl::init(8)};
  Option<bool> amx{*this, "amx", llvm::cl::desc("Multiply in AMX's registers")};

  LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(
        root, [&](auto product) { return packGroups(product, size, lanes, amx); });
  }
};

} // namespace

void registerAliases() { registerEach<RegisterTiles, Prefetch, Pack, PackGroups>(); }

} // namespace lh::cpu
