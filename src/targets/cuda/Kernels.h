#pragma once

#include "passes/Passes.h"
#include "passes/Sizes.h"
#include "passes/views/Views.h"

#include <mlir/Dialect/LLVMIR/NVVMDialect.h>

namespace lh::cuda {

constexpr int64_t warpThreads = 32, warpgroupWarps = 4,
                  warpgroupThreads = warpgroupWarps * warpThreads;
/// Of the result: one warp's, and one wgmma's.
constexpr int64_t warpRows = 16, warpgroupRows = 64;
/// A row of shared memory is as wide as the swizzle, and a swizzled tile starts on eight of them.
constexpr int64_t rowBytes = 128, swizzleAlignment = 8 * rowBytes;
/// What the swizzle moves as one, and what a descriptor counts in.
constexpr int64_t unitBytes = 16;
/// 64 rows of an operand, or 64 of its columns.
constexpr int64_t panelBytes = 64 * rowBytes;

/// On a kernel with a producer warpgroup, which comes before the others.
constexpr StringLiteral producerAttribute = "lh.has_producer";
/// On a product, and then on its kernel: wgmma computes the transposed tile, from b and a. So the
/// warpgroups share out the columns, and the tile may have any multiple of 8 rows.
constexpr StringLiteral swappedAttribute = "lh.swapped";

/// On a kernel: how many blocks of its cluster lie side by side.
constexpr StringLiteral acrossAttribute = "lh.cluster_across";
/// The address space of the cluster's shared memory.
constexpr unsigned clusterSpace = 7;

/// Blocks one above the other share b, and those side by side share a. Ranks count downwards first.
struct Cluster {
  int64_t down = 1, across = 1;
  int64_t blocks() const { return down * across; }
  /// A multicast has a bit for each block.
  bool isPossible() const { return down >= 1 && across >= 1 && down <= 16 / across; }
};

/// Small pieces of IR, on 32-bit integers.
class Emitter {
public:
  explicit Emitter(ImplicitLocOpBuilder &b) : b(b) {}

  Int number(int64_t value) const { return {&b, intConstant(b, value)}; }
  /// From an index, or a 32-bit integer.
  Int number(Value value) const { return Int{&b, value}.as(b.getI32Type()); }
  template <typename Register>
  Int read() const {
    return number(Register::create(b, b.getI32Type()).getResult());
  }
  Int lane() const { return read<NVVM::ThreadIdXOp>() % warpThreads; }
  /// What that lane has for `value`.
  Value shuffle(Value value, Value lane) const;
  /// Through a shuffle, which shows ptxas that it is the same in all lanes.
  Int warp() const;
  /// Emits `body` for one lane, always the same. ptxas knows that it is alone, which it does not
  /// after a comparison: there it wraps each TMA instruction in a loop over the lanes.
  void once(function_ref<void()> body) const;
  void inFirstWarpOnce(function_ref<void()> body) const;
  /// The block's row and column in its cluster.
  std::array<Int, 2> placeIn(Cluster cluster) const;
  /// The address of a byte of the block's shared memory.
  Value shared(Value offset) const;
  /// Starts a TMA load to there. The innermost coordinate is first. `receivers` is null, or has a
  /// bit for each block of the cluster that gets the box. Of windows, `tap` has the offsets in one.
  void loadBox(Value offset, Value tensorMap, ValueRange coordinates, Value landed,
               Value receivers = nullptr, ValueRange tap = {}) const;
  /// A producer warpgroup gives up the registers that it does not need, and the consumers share
  /// them.
  void setRegisters(int64_t consumers, NVVM::SetMaxRegisterAction action) const;
  /// Up to here the kernel may run beside the launch before it, and from here beside the next.
  void awaitEarlierLaunch(gpu::GPUFuncOp kernel) const;

  ImplicitLocOpBuilder &b;
};

/// One for each thread. LLVM turns it into a value that the loops carry.
class Variable {
public:
  /// `entry` is the kernel's first block. The value is stored at the builder's place.
  Variable(ImplicitLocOpBuilder &b, Block &entry, Value value);
  Value get() const { return LLVM::LoadOp::create(*b, type, address); }
  void set(Value value) const { LLVM::StoreOp::create(*b, value, address); }

private:
  ImplicitLocOpBuilder *b;
  Type type;
  Value address;
};

bool hasProduct(Operation *op);
/// Null if K is a single step, which has no loop.
scf::ForOp kLoopOf(vector::ContractionOp product);
/// The operand, and the tile's dimension, of which each warpgroup takes 64.
unsigned sharedOutOperand(vector::ContractionOp product);
/// Whether the rows of operand 0 or 1 run along K in memory.
bool liesAlongK(vector::ContractionOp product, unsigned operand);
Cluster clusterOf(gpu::GPUFuncOp kernel);
void setBlockSize(gpu::GPUFuncOp kernel, int64_t threads);
/// Returns the offset, which suits the swizzle.
int64_t reserveShared(gpu::GPUFuncOp kernel, int64_t bytes);
/// Whether its rows are a multiple of 16 bytes.
bool suitsTma(Value matrix);
/// A new argument: the tensor map of the argument `matrix`, for boxes of `rows` x `width` bytes.
/// `matrix` may also be the windows of an argument.
FailureOr<Value> addTensorMap(gpu::GPUFuncOp kernel, Value matrix, int64_t rows,
                              int64_t width = rowBytes);
/// TMA reads a tensor map where the launch has put it. Only an llvm.func can say so.
void keepTensorMapsInPlace(LLVM::LLVMFuncOp kernel);

} // namespace lh::cuda
