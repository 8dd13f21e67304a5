// Each loop nest becomes a function, since LLVM takes more than linear time over a long one. The
// host shares the large ones out among its cores.

#include "payload/reference/HostCalls.h"
#include "payload/reference/Steps.h"

#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Linalg/Utils/Utils.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/RegionUtils.h>

namespace lh::payload::reference {

constexpr auto toShare = "to_share";
constexpr StringLiteral ownPrefix = "lh_part", sharedPrefix = "lh_part_shared";

/// Those directly in the function, or in a loop over pieces.
template <typename OpType>
static SmallVector<OpType> outermost(func::FuncOp function) {
  return llvm::filter_to_vector(collect<OpType>(function), [&](Operation *op) {
    Operation *parent = op->getParentOp();
    return !op->hasAttr(overPieces) && (parent == function || parent->hasAttr(overPieces));
  });
}

/// The outermost loop that is long enough, and whose steps write different elements.
static std::optional<unsigned> loopToShare(linalg::LinalgOp op) {
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  if (!op.hasDynamicShape() && llvm::product_of(sizes, 1.0) < 0x1p17)
    return std::nullopt;
  for (unsigned loop = 0; loop < sizes.size(); ++loop) {
    auto follows = [&](OpOperand &init) {
      return llvm::is_contained(op.getMatchingIndexingMap(&init).getResults(),
                                getAffineDimExpr(loop, op.getContext()));
    };
    if ((sizes[loop] >= 16 || ShapedType::isDynamic(sizes[loop])) &&
        linalg::isParallelIterator(op.getIteratorTypesArray()[loop]) &&
        llvm::all_of(op.getDpsInitsMutable(), follows))
      return loop;
  }
  return std::nullopt;
}

void makeLoops(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  for (linalg::LinalgOp op : outermost<linalg::LinalgOp>(function)) {
    std::optional<unsigned> shared = loopToShare(op);
    // One thread at a time may ask the host for memory.
    if (!shared || !collect<memref::AllocOp>(op).empty())
      continue;
    rewriter.setInsertionPoint(op);
    if (FailureOr<linalg::LinalgLoops> loops = linalg::linalgOpToLoops(rewriter, op);
        succeeded(loops)) {
      (*loops)[*shared]->setAttr(toShare, rewriter.getUnitAttr());
      op.erase();
    }
  }
  runPasses(function, "convert-linalg-to-loops,lower-affine");
}

/// `loop` counts from 0 by 1.
static void takeShare(scf::ForOp loop, Value share, Value shares) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value size = loop.getUpperBound();
  auto startOf = [&](Value number) {
    return arith::DivUIOp::create(b, arith::MulIOp::create(b, size, number), shares);
  };
  loop.setLowerBound(startOf(share));
  loop.setUpperBound(startOf(arith::AddIOp::create(b, share, indexConstant(b, 1))));
}

static void outline(scf::ForOp loop, size_t number) {
  SetVector<Value> used;
  used.insert_range(loop.getOperands());
  getUsedValuesDefinedAbove(loop->getRegions(), used);
  SmallVector<Value> constants, passed;
  for (Value value : used)
    (matchPattern(value, m_Constant()) ? constants : passed).push_back(value);
  SmallVector<scf::ForOp> loops = collect<scf::ForOp>(loop);
  auto *shared = llvm::find_if(loops, [](scf::ForOp each) { return each->hasAttr(toShare); });
  bool isShared = shared != loops.end();
  ImplicitLocOpBuilder caller(loop.getLoc(), loop),
      b(loop.getLoc(), loop->getParentOfType<func::FuncOp>());
  if (isShared)
    passed.insert(passed.begin(), {indexConstant(caller, 0), indexConstant(caller, 1)});

  auto part = func::FuncOp::create(b, cat((isShared ? sharedPrefix : ownPrefix).str(), number),
                                   b.getFunctionType(ValueRange(passed), loop.getResultTypes()));
  b.setInsertionPointToStart(part.addEntryBlock());
  IRMapping mapping;
  mapping.map(passed, part.getArguments());
  for (Value constant : constants)
    b.clone(*constant.getDefiningOp(), mapping);
  func::ReturnOp::create(b, b.clone(*loop, mapping)->getResults());
  if (isShared)
    takeShare(cast<scf::ForOp>(mapping.lookup(shared->getOperation())), part.getArgument(0),
              part.getArgument(1));
  loop.replaceAllUsesWith(func::CallOp::create(caller, part, passed));
  loop.erase();
}

void outlineLoops(func::FuncOp function) {
  for (auto [number, loop] : llvm::enumerate(outermost<scf::ForOp>(function)))
    outline(loop, number);
}

/// Hands the host a function that takes the call's other arguments from memory.
static void shareOut(LLVM::CallOp call) {
  ImplicitLocOpBuilder b(call.getLoc(), call->getParentOfType<LLVM::LLVMFuncOp>());
  Type word = b.getI64Type(), pointer = LLVM::LLVMPointerType::get(b.getContext());
  ValueRange passed = call.getArgOperands().drop_front(2);
  auto record =
      LLVM::LLVMStructType::getLiteral(b.getContext(), llvm::to_vector(passed.getTypes()));
  auto placeOf = [&](Value start, int32_t field) {
    return LLVM::GEPOp::create(b, pointer, record, start, ArrayRef<LLVM::GEPArg>{0, field});
  };

  auto task = LLVM::LLVMFuncOp::create(
      b, cat(call.getCallee()->str(), "_task"),
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()), {word, word, pointer}));
  b.setInsertionPointToStart(task.addEntryBlock(b));
  SmallVector<Value> arguments = {task.getArgument(0), task.getArgument(1)};
  for (auto [field, value] : llvm::enumerate(passed))
    arguments.push_back(
        LLVM::LoadOp::create(b, value.getType(), placeOf(task.getArgument(2), field)));
  LLVM::CallOp::create(b, TypeRange(), call.getCalleeAttr(), arguments);
  LLVM::ReturnOp::create(b, ValueRange());

  b.setInsertionPointToStart(&call->getParentRegion()->front());
  Value memory = LLVM::AllocaOp::create(b, pointer, record, LLVM::ConstantOp::create(b, word, 1));
  b.setInsertionPoint(call);
  for (auto [field, value] : llvm::enumerate(passed))
    LLVM::StoreOp::create(b, value, placeOf(memory, field));
  askHost(b, bundle::Request::Push, LLVM::PtrToIntOp::create(b, word, memory));
  askHost(b, bundle::Request::Share,
          LLVM::PtrToIntOp::create(b, word, LLVM::AddressOfOp::create(b, task)));
  call.erase();
}

void callParts(Operation *module) {
  for (LLVM::CallOp call : collect<LLVM::CallOp>(module)) {
    StringRef callee = call.getCallee().value_or("");
    if (callee.starts_with(sharedPrefix))
      shareOut(call);
    else
      call.setNoInline(callee.starts_with(ownPrefix));
  }
  // The code runs once, so unrolling and vectorising it would take longer than they save.
  module->walk([](LLVM::LLVMFuncOp function) {
    if (!function.isExternal())
      function.setPassthroughAttr(
          Builder(function).getStrArrayAttr({"optsize", "noimplicitfloat"}));
  });
}

} // namespace lh::payload::reference
