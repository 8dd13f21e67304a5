#include "payload/reference/HostCalls.h"

#include "payload/reference/Steps.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Parser/Parser.h>

namespace lh::payload::reference {

using bundle::Request;

/// The last two are what upstream lowers memref.alloc and memref.dealloc to.
constexpr auto hostFunctions = R"(
  llvm.mlir.global internal @lh_host(0 : i64) : i64
  llvm.func @lh_connect(%address: i64) {
    %place = llvm.mlir.addressof @lh_host : !llvm.ptr
    llvm.store %address, %place : i64, !llvm.ptr
    llvm.return
  }
  llvm.func @lh_ask(%request: i64, %word: i64) -> i64 {
    %place = llvm.mlir.addressof @lh_host : !llvm.ptr
    %host = llvm.load %place : !llvm.ptr -> !llvm.ptr
    %answer = llvm.call %host(%request, %word) : !llvm.ptr, (i64, i64) -> i64
    llvm.return %answer : i64
  }
  llvm.func @_mlir_memref_to_llvm_alloc(%bytes: i64) -> !llvm.ptr {
    %request = llvm.mlir.constant(ALLOCATE : i64) : i64
    %address = llvm.call @lh_ask(%request, %bytes) : (i64, i64) -> i64
    %memory = llvm.inttoptr %address : i64 to !llvm.ptr
    llvm.return %memory : !llvm.ptr
  }
  llvm.func @_mlir_memref_to_llvm_free(%memory: !llvm.ptr) {
    %request = llvm.mlir.constant(FREE : i64) : i64
    %address = llvm.ptrtoint %memory : !llvm.ptr to i64
    %nothing = llvm.call @lh_ask(%request, %address) : (i64, i64) -> i64
    llvm.return
  })";

void connectToHost(func::FuncOp function) {
  std::string text = replaceAll(hostFunctions, "ALLOCATE", cat(int(Request::Allocate)));
  text = replaceAll(text, "FREE", cat(int(Request::Free)));
  (void)parseSourceString(text, function->getBlock(), function.getContext());
  auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  (void)function.insertArgument(0, b.getI64Type(), nullptr, b.getLoc());
  LLVM::CallOp::create(b, TypeRange(), "lh_connect", function.getArgument(0));
}

void askHost(ImplicitLocOpBuilder &b, Request request, Value word) {
  if (word.getType().isIndex())
    word = b.createOrFold<arith::IndexCastOp>(b.getI64Type(), word);
  Value number = LLVM::ConstantOp::create(b, b.getI64Type(), static_cast<int64_t>(request));
  LLVM::CallOp::create(b, b.getI64Type(), "lh_ask", ValueRange{number, word});
}

void askHostIf(ImplicitLocOpBuilder &b, Value condition, Request request,
               function_ref<Value()> word) {
  auto branch = scf::IfOp::create(b, condition);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  askHost(b, request, word());
}

int64_t codeOf(Type element, Location location) {
  std::optional<DType> type = dtypeOf(element);
  if (!type)
    refuse(location, "the check cannot hold the type ", textOf(element),
           " here; the element types are ", lh::join(dtypeNames()));
  return std::ranges::find(bundle::viewTypes, *type) - bundle::viewTypes.begin();
}

static void push(ImplicitLocOpBuilder &b, int64_t word) {
  askHost(b, Request::Push, intConstant(b, word, 64));
}

void pushSizes(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes) {
  push(b, std::ssize(sizes));
  for (OpFoldResult size : sizes)
    askHost(b, Request::Push, getValueOrCreateConstantIndexOp(b, b.getLoc(), size));
}

void pushView(ImplicitLocOpBuilder &b, Value memref, AffineMap map) {
  Type element = getElementTypeOrSelf(memref);
  int64_t code = codeOf(element, memref.getLoc());
  auto layout = memref::ExtractStridedMetadataOp::create(b, memref);
  SmallVector<OpFoldResult> strides = layout.getConstifiedMixedStrides();
  // `start` plus so many of each stride.
  auto offsetOf = [&](Value start, ArrayRef<int64_t> counts) {
    for (auto [stride, count] : llvm::zip_equal(strides, counts))
      if (count != 0)
        start = b.createOrFold<arith::AddIOp>(
            start,
            b.createOrFold<arith::MulIOp>(getValueOrCreateConstantIndexOp(b, b.getLoc(), stride),
                                          indexConstant(b, count)));
    return start;
  };
  SmallVector<int64_t> point(map.getNumDims());
  SmallVector<int64_t, 4> origin = map.compose(point);
  int64_t bytes = isPlain(memref) ? bytesOf(bundle::viewTypes[code]) : sizeof(bundle::Estimate);
  Value skipped =
      arith::MulIOp::create(b, offsetOf(layout.getOffset(), origin), indexConstant(b, bytes));
  askHost(
      b, Request::Push,
      arith::AddIOp::create(b, memref::ExtractAlignedPointerAsIndexOp::create(b, memref), skipped));
  push(b, code);
  push(b, !isPlain(memref));
  for (int64_t &coordinate : point) {
    coordinate = 1;
    SmallVector<int64_t, 4> counts = map.compose(point);
    coordinate = 0;
    for (auto [count, first] : llvm::zip_equal(counts, origin))
      count -= first;
    askHost(b, Request::Push, offsetOf(indexConstant(b, 0), counts));
  }
}

void announceChoices(func::FuncOp function) {
  WalkResult search = function.walk([](Operation *op) {
    bool chooses = isa<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp, arith::MinNumFOp,
                       arith::CmpFOp, math::ClampFOp>(op);
    return chooses && !op->hasAttr(anyShift) ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (!search.wasInterrupted())
    return;
  auto b = ImplicitLocOpBuilder::atBlockTerminator(function.getLoc(), &function.front());
  askHost(b, Request::Choose, intConstant(b, 0, 64));
}

void handOverResults(func::FuncOp function) {
  Operation *exit = function.front().getTerminator();
  ImplicitLocOpBuilder b(exit->getLoc(), exit);
  for (OpOperand &result : exit->getOpOperands()) {
    SmallVector<OpFoldResult> sizes = memref::getMixedSizes(b, b.getLoc(), result.get());
    pushSizes(b, sizes);
    pushView(b, result.get(), b.getMultiDimIdentityMap(sizes.size()));
    askHost(b, Request::Result, indexConstant(b, result.getOperandNumber()));
  }
  exit->setOperands({});
  function.setType(b.getFunctionType(function.getArgumentTypes(), {}));
}

void handOverFailures(func::FuncOp function) {
  for (auto [number, check] : llvm::enumerate(collect<cf::AssertOp>(function))) {
    ImplicitLocOpBuilder b(check.getLoc(), check);
    std::string name = cat("lh_failure", number), text = check.getMsg().str() + '\0';
    Value fails = arith::XOrIOp::create(b, check.getArg(), intConstant(b, 1, 1));
    askHostIf(b, fails, Request::Fail, [&]() -> Value {
      return LLVM::PtrToIntOp::create(
          b, b.getI64Type(),
          LLVM::createGlobalString(b.getLoc(), b, name, text, LLVM::Linkage::Internal));
    });
    check.erase();
  }
}

} // namespace lh::payload::reference
