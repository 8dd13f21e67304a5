#include "maths/Lowered.h"

#include "cudacard/Machine.h"
#include "passes/maths/LowerMath.h"
#include "support/Text.h"
#include "targets/CodeGen.h"
#include "worker/Pool.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/TargetSelect.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/MathToLLVM/MathToLLVM.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>
#include <spirv-tools/libspirv.hpp>

namespace lh::test {
namespace {

/// A function that reads %x and %y from words, and writes %r over %x.
std::string functionOf(const Snippet &snippet, int lanes, const std::string &head,
                       const std::string &pointer, const std::string &prologue = "") {
  auto shaped = [&](const std::string &type) {
    return lanes == 1 ? type : cat("vector<", lanes, 'x', type, '>');
  };
  auto cast = [&](const std::string &op, const std::string &to, const std::string &from,
                  const std::string &fromType, const std::string &toType) {
    return cat(to, " = arith.", fromType == toType ? "bitcast" : op, ' ', from, " : ",
               shaped(fromType), " to ", shaped(toType), '\n');
  };
  auto integer = [](const std::string &type) { return cat('i', widthOf(type)); };
  auto load = [&](const std::string &name, const std::string &type) {
    return cat(name, ".word = llvm.load ", name, ".at {alignment = 8} : ", pointer, " -> ",
               shaped("i64"), '\n',
               cast("trunci", name + ".bits", name + ".word", "i64", integer(type)),
               cast("bitcast", name, name + ".bits", integer(type), type));
  };
  std::string body = replaceAll(snippet.body, "$X", shaped(snippet.x));
  body = replaceAll(replaceAll(body, "$Y", shaped(snippet.y)), "$R", shaped(snippet.result));
  body = replaceAll(body, "$B", shaped("i1"));
  return cat(head, " {\n", prologue, load("%x", snippet.x), load("%y", snippet.y), body, '\n',
             cast("bitcast", "%r.bits", "%r", snippet.result, integer(snippet.result)),
             cast("extui", "%r.word", "%r.bits", integer(snippet.result), "i64"),
             "llvm.store %r.word, %x.at {alignment = 8} : ", shaped("i64"), ", ", pointer,
             "\nllvm.return\n}\n");
}

std::unique_ptr<llvm::Module> lower(const std::string &text, const std::string &options,
                                    llvm::LLVMContext &target) {
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<arith::ArithDialect, math::MathDialect, LLVM::LLVMDialect>();
  registerBuiltinDialectTranslation(context);
  registerLLVMDialectTranslation(context);
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, &context);
  std::unique_ptr<Pass> pass = createLowerMath();
  (void)pass->initializeOptions(options, [](const Twine &) { return failure(); });
  PassManager passes(&context);
  passes.addPass(std::move(pass));
  passes.addPass(createConvertMathToLLVMPass());
  passes.addPass(createArithToLLVMConversionPass());
  std::unique_ptr<llvm::Module> lowered;
  if (module && succeeded(passes.run(*module)))
    lowered = translateModuleToLLVMIR(*module, target);
  if (!lowered)
    throw std::runtime_error("cannot lower\n" + text);
  return lowered;
}

Words padded(Words words, size_t multiple) {
  words.resize(roundUp(words.size(), multiple), 1);
  return words;
}

} // namespace

Snippet unaryOp(const std::string &op, const std::string &type) {
  return {cat("%r = ", op, " %x : $X"), type, type, type};
}

Snippet binaryOp(const std::string &op, const std::string &type) {
  return {cat("%r = ", op, " %x, %y : $X"), type, type, type};
}

Snippet castOp(const std::string &op, const std::string &from, const std::string &to,
               const std::string &mode) {
  return {cat("%r = arith.", op, " %x ", mode, " : $X to $R"), from, from, to};
}

Words runOnHost(const Snippet &snippet, const Words &x, const Words &y,
                const std::string &options) {
  constexpr int lanes = 4;
  auto context = std::make_unique<llvm::LLVMContext>();
  auto module = lower(
      functionOf(snippet, lanes, "llvm.func @f(%x.at: !llvm.ptr, %y.at: !llvm.ptr)", "!llvm.ptr"),
      options, *context);
  auto jit = llvm::cantFail(llvm::orc::LLJITBuilder().create());
  llvm::cantFail(jit->addIRModule({std::move(module), std::move(context)}));
  auto *function = llvm::cantFail(jit->lookup("f")).toPtr<void(uint64_t *, uint64_t *)>();
  Words results = padded(x, lanes), second = padded(y, lanes);
  for (size_t i = 0; i < results.size(); i += lanes)
    function(&results[i], &second[i]);
  results.resize(x.size());
  return results;
}

Words runOnTestCard(const Snippet &snippet, const Words &x, const Words &y,
                    const std::string &options) {
  constexpr auto prologue = R"(
    %thread = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.tid.x"() : () -> i32
    %block = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.ctaid.x"() : () -> i32
    %x.at = llvm.getelementptr %xs[%block, %thread] : (!llvm.ptr<1>, i32, i32) -> !llvm.ptr<1>, !llvm.array<32 x i64>
    %y.at = llvm.getelementptr %ys[%block, %thread] : (!llvm.ptr<1>, i32, i32) -> !llvm.ptr<1>, !llvm.array<32 x i64>
  )";
  llvm::LLVMContext context;
  auto module = lower(functionOf(snippet, 1,
                                 "llvm.func ptx_kernelcc @f(%xs: !llvm.ptr<1>, %ys: !llvm.ptr<1>)",
                                 "!llvm.ptr<1>", prologue),
                      options, context);
  Machine machine{"nvptx64-nvidia-cuda", "sm_90a", "+ptx83", /*optimize=*/true};
  optimizeLlvm(*module, machine, "function(early-cse,instcombine<no-verify-fixpoint>)");
  std::string ptx = generateCode(*module, machine, CodeForm::Assembly);

  Words results = padded(x, cudacard::warpThreads), second = padded(y, cudacard::warpThreads);
  cudacard::Launch launch = {.grid = {unsigned(results.size() / cudacard::warpThreads), 1, 1},
                             .block = {cudacard::warpThreads, 1, 1}};
  cudacard::Allocations allocations;
  for (Words *words : {&results, &second}) {
    auto address = reinterpret_cast<uint64_t>(words->data());
    allocations[address] = std::as_writable_bytes(std::span(*words));
    auto bytes = std::as_bytes(std::span(&address, 1));
    launch.arguments.emplace_back(bytes.begin(), bytes.end());
  }
  cudacard::run(cudacard::parsePtx(ptx).at("f"), launch, allocations);
  results.resize(x.size());
  return results;
}

std::string spirvProblem(const std::vector<Snippet> &snippets, int lanes) {
  std::string text;
  for (auto [number, snippet] : llvm::enumerate(snippets))
    text += functionOf(
        snippet, lanes,
        cat("llvm.func spir_kernelcc @f", number, "(%x.at: !llvm.ptr<1>, %y.at: !llvm.ptr<1>)"),
        "!llvm.ptr<1>");
  // The back end makes only one module right in a process.
  Reply reply =
      runInWorkers(1, 1, INFINITY, [&](size_t) -> Json {
        llvm::LLVMContext context;
        auto module = lower(text, "", context);
        Machine machine{"spirv64v1.4-unknown-unknown", "", "", /*optimize=*/false};
        optimizeLlvm(*module, machine, "function(instsimplify,dce)");
        std::string code = generateCode(*module, machine, CodeForm::Object), problem;
        spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_4);
        tools.SetMessageConsumer([&](auto, auto, auto &, const char *why) { problem = why; });
        tools.Validate(reinterpret_cast<const uint32_t *>(code.data()), code.size() / 4);
        return problem;
      }).front();
  return reply.kind == Reply::Kind::Answered ? reply.message.get<std::string>() : reply.failure;
}

} // namespace lh::test
