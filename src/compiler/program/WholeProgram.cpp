#include "compiler/program/WholeProgram.h"

#include "compiler/program/DeviceCode.h"
#include "compiler/program/HostKernel.h"
#include "compiler/program/HostTrace.h"

namespace lh {

FailureOr<LoweredProgram> readWholeProgram(ModuleOp module, const HostOutline &host,
                                           const Kernel &kernel, bool runsHostCode,
                                           llvm::LLVMContext &context) {
  FailureOr<FunctionOpInterface> function =
      findHostFunction(module, module.lookupSymbol(host.name) ? host.name : "");
  if (failed(function) || failed(requireArguments(*function, kernel.signature)) ||
      failed(keepOnlyWhatRuns(*function)))
    return failure();
  DeviceCode code(context);
  if (failed(code.takeFrom(module)))
    return failure();
  FailureOr<LLVM::LLVMFuncOp> lowered = lowerHost(*function, code);
  if (failed(lowered))
    return failure();
  FailureOr<HostCall> call = HostCall::of(*lowered, kernel);
  if (failed(call))
    return failure();
  call->destinations = host.destinations;
  if (code.isEmpty() && runsHostCode)
    return makeHostKernel(*call, context);

  FailureOr<bundle::Program> program = traceHost(*call, code);
  if (failed(program))
    return failure();
  return LoweredProgram{std::move(*program), std::move(code.linked), std::move(code.binaries)};
}

} // namespace lh
