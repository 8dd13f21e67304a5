// The reference shares nothing with the schedules: upstream's passes turn the user's function into
// loops. Only the contractions are touched first, so that the check takes seconds, not minutes.

#include "targets/Target.h"
#include "targets/cpu/SharedObject.h"
#include "payload/Source.h"
#include "payload/SourceFile.h"

#include <llvm/IR/Module.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>
#include <mlir/Target/LLVMIR/Export.h>

namespace lh::source {
namespace {

constexpr auto entryName = "lh_reference";
constexpr auto pipeline =
    "symbol-dce,convert-elementwise-to-linalg,"
    "one-shot-bufferize{bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map},"
    "buffer-deallocation-pipeline,convert-bufferization-to-memref,convert-linalg-to-loops,"
    "math-extend-to-supported-types,arith-emulate-unsupported-floats{source-types=bf16,f16 "
    "target-type=f32},"
    "lh-approximate-math{only=clampf},arith-expand{include-bf16},math-expand-ops{ops=fpowi},"
    "convert-math-to-llvm{approximate-log1p=false},convert-math-to-libm,expand-strided-metadata,"
    "lower-affine,convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts";

/// As in the kernels, a narrow result is summed in f32 and rounded once.
linalg::GenericOp withWideSums(linalg::GenericOp op) {
  auto type = cast<RankedTensorType>(op.getType(0));
  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (!isa<FloatType>(type.getElementType()) || type.getElementTypeBitWidth() >= 32)
    return op;
  Value start = arith::ExtFOp::create(b, type.clone(b.getF32Type()), op.getOutputs()[0]);
  auto wide = linalg::GenericOp::create(
      b, start.getType(), op.getInputs(), start, op.getIndexingMapsArray(),
      op.getIteratorTypesArray(), [](OpBuilder &inner, Location place, ValueRange scalars) {
        ImplicitLocOpBuilder body(place, inner);
        auto widened = [&](int i) -> Value {
          return arith::ExtFOp::create(body, body.getF32Type(), scalars[i]);
        };
        Value product = arith::MulFOp::create(body, widened(0), widened(1));
        linalg::YieldOp::create(body, arith::AddFOp::create(body, scalars[2], product).getResult());
      });
  op.replaceAllUsesWith(arith::TruncFOp::create(b, type, wide.getResult(0))->getResults());
  op.erase();
  return wide;
}

/// Puts innermost the loop that runs along the second operand's rows, and lets LLVM reorder sums.
void makeVectorizable(linalg::LinalgOp named) {
  IRRewriter rewriter(named);
  auto op = dyn_cast<linalg::GenericOp>(named.getOperation());
  op = withWideSums(op ? op : *linalg::generalizeNamedOp(rewriter, named));
  for (auto add : op.getBody()->getOps<arith::AddFOp>())
    add.setFastmath(arith::FastMathFlags::reassoc);
  AffineMap second = op.getIndexingMapsArray()[1];
  if (second.getNumResults() == 0)
    return;
  unsigned innermost = second.getDimPosition(second.getNumResults() - 1);
  auto order = llvm::filter_to_vector(llvm::seq(op.getNumLoops()),
                                      [&](unsigned loop) { return loop != innermost; });
  order.push_back(innermost);
  (void)linalg::interchangeGenericOp(rewriter, op, order);
}

/// Makes it write its result to a last argument, and leave the others alone.
void passResultByArgument(func::FuncOp function) {
  Operation *exit = function.front().getTerminator();
  ImplicitLocOpBuilder b(exit->getLoc(), exit);
  for (unsigned i = 0; i < function.getNumArguments(); ++i)
    function.setArgAttrs(i,
                         b.getDictionaryAttr({{"bufferization.writable", b.getBoolAttr(false)}}));
  auto type = cast<RankedTensorType>(function.getResultTypes()[0]);
  (void)function.insertArgument(function.getNumArguments(),
                                MemRefType::get(type.getShape(), type.getElementType()), nullptr,
                                b.getLoc());
  bufferization::MaterializeInDestinationOp::create(b, Type(), exit->getOperand(0),
                                                    function.getArguments().back(),
                                                    /*restrict=*/false, /*writable=*/true);
  exit->setOperands({});
  (void)function.eraseResult(0);
}

/// A memref is passed as two pointers, an offset, its sizes and its strides.
void addMemref(bundle::Program &program, const std::string &name, const Json &declared,
               bundle::Buffer::Role role) {
  bundle::Buffer &buffer =
      program.buffers.emplace_back(bundle::Buffer{{name, dtypeFromJson(declared["dtype"])}, role});
  std::vector<bundle::Argument> &arguments = program.launches.front().arguments;
  arguments.insert(arguments.end(), {{name}, {name}, {}});
  for (const Json &size : declared["shape"]) {
    buffer.tensor.shape.push_back(size.is_number() ? size.get<int64_t>() : 0);
    buffer.shapeFormulas.push_back(size.is_number() ? "" : size);
    arguments.push_back({.formula = plainText(size)});
  }
  for (size_t i = 0; i < buffer.tensor.shape.size(); ++i) {
    std::string stride = "1";
    for (size_t inner = i + 1; inner < buffer.tensor.shape.size(); ++inner)
      stride += cat(" * (", plainText(declared["shape"][inner]), ')');
    arguments.push_back({.formula = stride});
  }
}

} // namespace

bundle::Program compileReference(const Workload &workload) {
  SourceFile file(workload.source.at("file").get<std::string>());
  if (file.sha256 != plainText(workload.source["sha256"]))
    badInput({file.path}, "the file has changed since it was read; run again");
  file.context.loadDialect<bufferization::BufferizationDialect, arith::ArithDialect>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(file.function.getLoc());
  func::FuncOp function = file.function.clone();
  module->push_back(function);
  function.setName(entryName);
  function.setPublic();
  for (linalg::LinalgOp op : collect<linalg::LinalgOp>(function))
    if (op->getNumResults() == 1 && contractionOf(op->getResult(0)))
      makeVectorizable(op);
  passResultByArgument(function);

  PassManager passes(&file.context, ModuleOp::getOperationName(), OpPassManager::Nesting::Implicit);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> lowered;
  if (succeeded(parsePassPipeline(pipeline, passes)) && succeeded(passes.run(*module)))
    lowered = translateModuleToLLVMIR(*module, context, "reference");
  if (!lowered)
    throw CompileError(
        cat(trim(file.diagnostics), "\n  in the plain lowering that gives the reference"));

  bundle::Program program{.launches = {{.entry = entryName}}};
  for (const Json &argument : workload.source["arguments"])
    addMemref(program, argument["name"], argument, bundle::Buffer::Role::Input);
  addMemref(program, "out", workload.source["result"], bundle::Buffer::Role::Output);
  Json arch = {{"features", {"avx2", "f16c"}}};
  Translation translation{arch, lowered.get(), program};
  cpu::makeSharedObject(translation, "default<O2>", false);
  return program;
}

} // namespace lh::source
