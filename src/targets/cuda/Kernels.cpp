#include "targets/cuda/Kernels.h"

namespace lh::cuda {

constexpr StringLiteral sharedSymbol = "shared";
constexpr unsigned sharedSpace = 3;

Value Emitter::shuffle(Value value, Value lane) const {
  return NVVM::ShflOp::create(b, value.getType(), number(-1), value, lane, number(warpThreads - 1),
                              NVVM::ShflKind::idx, nullptr);
}

Int Emitter::warp() const {
  return number(shuffle(read<NVVM::ThreadIdXOp>() / warpThreads, number(0)));
}

void Emitter::once(function_ref<void()> body) const {
  emitIf(b, NVVM::ElectSyncOp::create(b, b.getI1Type(), nullptr), body);
}

void Emitter::inFirstWarpOnce(function_ref<void()> body) const {
  emitIf(b, warp().below(1), [&] { once(body); });
}

std::array<Int, 2> Emitter::placeIn(Cluster cluster) const {
  Int rank = read<NVVM::ClusterId>();
  return {cluster.across == 1 ? rank : rank % cluster.down,
          cluster.across == 1 ? number(0) : rank / cluster.down};
}

Value Emitter::shared(Value offset) const {
  auto type = LLVM::LLVMPointerType::get(b.getContext(), sharedSpace);
  return LLVM::GEPOp::create(b, type, b.getI8Type(),
                             LLVM::AddressOfOp::create(b, type, sharedSymbol), ValueRange{offset});
}

void Emitter::loadBox(Value offset, Value tensorMap, ValueRange coordinates, Value landed,
                      Value receivers, ValueRange tap) const {
  Value to = LLVM::AddrSpaceCastOp::create(
      b, LLVM::LLVMPointerType::get(b.getContext(), clusterSpace), shared(offset));
  NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
      b, to, tensorMap, coordinates, landed, tap, receivers, nullptr,
      tap.empty() ? NVVM::TMALoadMode::TILE : NVVM::TMALoadMode::IM2COL, false, nullptr, nullptr);
}

void Emitter::setRegisters(int64_t consumers, NVVM::SetMaxRegisterAction action) const {
  if (consumers == 1) // each has the most that there can be
    return;
  constexpr int64_t perThreadSlot = 65536 / warpgroupThreads;
  int64_t pool = perThreadSlot / (1 + consumers) / 8 * 8 * (1 + consumers),
          producer = consumers == 2 ? 24 : 32;
  bool decreasing = action == NVVM::SetMaxRegisterAction::decrease;
  NVVM::SetMaxRegisterOp::create(b, decreasing ? producer : (pool - producer) / consumers / 8 * 8,
                                 action);
}

void Emitter::awaitEarlierLaunch(gpu::GPUFuncOp kernel) const {
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::launch_dependents);
  if (gpu::LaunchFuncOp launch = launchOf(kernel))
    launch->setAttr(earlyStartAttribute, b.getUnitAttr());
}

Variable::Variable(ImplicitLocOpBuilder &b, Block &entry, Value value)
    : b(&b), type(value.getType()) {
  auto first = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), &entry);
  address = LLVM::AllocaOp::create(first, b.getType<LLVM::LLVMPointerType>(), type,
                                   intConstant(first, 1));
  set(value);
}

bool hasProduct(Operation *op) { return !collect<vector::ContractionOp>(op).empty(); }

scf::ForOp kLoopOf(vector::ContractionOp product) {
  auto loop = dyn_cast<scf::ForOp>(product->getParentOp());
  return loop && loop.getNumResults() == 1 ? loop : nullptr;
}

unsigned sharedOutOperand(vector::ContractionOp product) {
  return product->hasAttr(swappedAttribute);
}

bool liesAlongK(vector::ContractionOp product, unsigned operand) {
  SmallVector<AffineMap> maps = product.getIndexingMapsArray();
  return maps[operand].getResult(0) == maps[2].getResult(operand);
}

Cluster clusterOf(gpu::GPUFuncOp kernel) {
  auto size = kernel->getAttrOfType<DenseI32ArrayAttr>(NVVM::NVVMDialect::getClusterDimAttrName());
  auto stated = kernel->getAttrOfType<IntegerAttr>(acrossAttribute);
  int64_t across = stated ? stated.getInt() : 1;
  return size ? Cluster{size[0] / across, across} : Cluster();
}

void setBlockSize(gpu::GPUFuncOp kernel, int64_t threads) {
  gpu::LaunchFuncOp launch = launchOf(kernel);
  ImplicitLocOpBuilder b(launch.getLoc(), launch);
  launch.getBlockSizeXMutable().assign(indexConstant(b, threads));
  // Without these two, ptxas ignores setmaxnreg.
  kernel->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                  b.getDenseI32ArrayAttr({int32_t(threads), 1, 1}));
  kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(), b.getI32IntegerAttr(1));
}

int64_t reserveShared(gpu::GPUFuncOp kernel, int64_t bytes) {
  auto module = kernel->getParentOfType<gpu::GPUModuleOp>();
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), module.getBody());
  if (!module.lookupSymbol(sharedSymbol))
    LLVM::GlobalOp::create(b, LLVM::LLVMArrayType::get(b.getI8Type(), 0), /*isConstant=*/false,
                           LLVM::Linkage::External, sharedSymbol, Attribute(), swizzleAlignment,
                           sharedSpace);
  gpu::LaunchFuncOp launch = launchOf(kernel);
  Value used = launch.getDynamicSharedMemorySize();
  int64_t offset = roundUp(used ? getConstantIntValue(used).value_or(0) : 0, swizzleAlignment);
  b.setInsertionPoint(launch);
  launch.getDynamicSharedMemorySizeMutable().assign(intConstant(b, offset + bytes));
  return offset;
}

bool suitsTma(Value matrix) {
  constexpr int64_t pitchAlignmentBits = 128;
  return extentOf(matrix, -1).multipleOf * getElementTypeOrSelf(matrix).getIntOrFloatBitWidth() %
             pitchAlignmentBits ==
         0;
}

/// How far the first and the last window start from the first and the last pixel, and the strides.
static ArrayAttr boundsOf(const Windows &windows, Builder b) {
  SmallVector<int64_t> lower, upper, strides;
  for (const Windows::Axis &axis : windows.axes) {
    lower.push_back(-axis.padding);
    upper.push_back((axis.windows - 1) * axis.stride - axis.padding - (axis.size - 1));
    strides.push_back(axis.stride);
  }
  return b.getArrayAttr({b.getDenseI64ArrayAttr(lower), b.getDenseI64ArrayAttr(upper),
                         b.getDenseI64ArrayAttr(strides)});
}

FailureOr<Value> addTensorMap(gpu::GPUFuncOp kernel, Value matrix, int64_t rows, int64_t width) {
  constexpr int64_t mapBytes = 128;
  std::optional<Windows> windows = Windows::behind(matrix);
  if (windows)
    matrix = windows->image;
  auto argument = dyn_cast<BlockArgument>(matrix);
  auto type = cast<MemRefType>(matrix.getType());
  int64_t bytes = type.getElementTypeBitWidth() / 8;
  if (!argument || !suitsTma(matrix))
    return emitError(matrix.getLoc())
           << "TMA needs an argument whose rows are a multiple of 16 bytes, not " << type;
  gpu::LaunchFuncOp launch = launchOf(kernel);
  ImplicitLocOpBuilder b(launch.getLoc(), launch);
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  auto map = UnrealizedConversionCastOp::create(b, pointer,
                                                launch.getKernelOperand(argument.getArgNumber()));
  map->setAttr(tensorMapBoxAttribute, b.getDenseI64ArrayAttr({rows, width / bytes}));
  if (windows)
    map->setAttr(tensorMapWindowsAttribute, boundsOf(*windows, b));

  DictionaryAttr byValue =
      b.getDictionaryAttr({{LLVM::LLVMDialect::getByValAttrName(),
                            TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), mapBytes))},
                           {LLVM::LLVMDialect::getAlignAttrName(), b.getI64IntegerAttr(64)}});
  return addArgument(kernel, map.getResult(0), byValue);
}

void keepTensorMapsInPlace(LLVM::LLVMFuncOp kernel) {
  for (unsigned i = 0; i < kernel.getNumArguments(); ++i)
    if (kernel.getArgAttr(i, LLVM::LLVMDialect::getByValAttrName()))
      kernel.setArgAttr(i, NVVM::NVVMDialect::getGridConstantAttrName(),
                        UnitAttr::get(kernel.getContext()));
}

} // namespace lh::cuda
