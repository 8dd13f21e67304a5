#include "payload/Parse.h"

#include "passes/Nesting.h"
#include "passes/Plugins.h"
#include "payload/DynamicKeys.h"
#include "payload/RootOp.h"

#include <llvm/Support/SourceMgr.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/AsmParser/AsmParserState.h>
#include <mlir/IR/Verifier.h>
#include <mlir/InitAllDialects.h>
#include <mlir/InitAllExtensions.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Target/LLVMIR/Dialect/All.h>
#include <mlir/Transforms/Inliner.h>
#include <mlir/Transforms/InliningUtils.h>

#include <set>

namespace lh::payload {

constexpr auto bufferName = "<payload>";

static Place placeIn(const PayloadText &source, size_t line, int column) {
  Place place = source.lines[std::clamp<size_t>(line, 1, source.lines.size()) - 1];
  place.column += column - 1;
  return place;
}

/// An exporter's `loc(...)` names a place in a model, or none; a message needs the line of MLIR.
static void locateInText(const AsmParserState &state, const llvm::SourceMgr &buffers,
                         const PayloadText &source) {
  for (const AsmParserState::OperationDefinition &definition : state.getOpDefs()) {
    auto [line, column] = buffers.getLineAndColumn(definition.loc.Start);
    Place place = placeIn(source, line, static_cast<int>(column));
    Operation *op = definition.op;
    op->setLoc(FileLineColLoc::get(op->getContext(), place.file, place.line, place.column));
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        for (BlockArgument argument : block.getArguments())
          argument.setLoc(op->getLoc());
        // A named op's body and an implied terminator have no text.
        for (Operation &inner : block)
          if (!state.getOpDef(&inner))
            inner.setLoc(op->getLoc());
      }
  }
}

static func::FuncOp findEntry(ModuleOp module, const std::string &entry, const Place &top) {
  SmallVector<func::FuncOp> all = collect<func::FuncOp>(module);
  llvm::erase_if(all, [](func::FuncOp function) { return function.isExternal(); });
  std::vector<std::string> names;
  for (func::FuncOp function : all) {
    names.push_back(function.getName().str());
    if (names.back() == entry)
      return function;
  }
  if (all.empty())
    badInput(top, "there is no function to run; the payload needs a func.func with a body");
  if (!entry.empty())
    badInput(top, "there is no function '", entry, "'; ", suggest(entry, names));

  llvm::erase_if(all, [&](func::FuncOp function) {
    return !SymbolTable::symbolKnownUseEmpty(function, function->getParentOp());
  });
  if (all.size() == 1)
    return all.front();
  if (linalg::LinalgOp root = findRootOp(module))
    if (auto owner = root->getParentOfType<func::FuncOp>(); llvm::is_contained(all, owner))
      return owner;
  badInput(top, "there are several functions; name one of ", lh::join(names),
           " with the workload's key 'entry'");
}

static void inlineCalls(func::FuncOp function) {
  constexpr int mostRounds = 32;
  InlinerInterface interface(function.getContext());
  InlinerConfig config;
  for (int round = 0;; ++round) {
    SmallVector<func::CallOp> calls = collect<func::CallOp>(function);
    if (calls.empty())
      return;
    for (func::CallOp call : calls) {
      auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(call, call.getCalleeAttr());
      if (callee.isExternal())
        refuse(call.getLoc(), "this calls '", callee.getName().str(),
               "', which has no body; define it in the same file");
      if (callee == function || round == mostRounds ||
          call->getParentOfType<func::FuncOp>() == callee ||
          failed(inlineCall(interface, config.getCloneCallback(), call, callee, &callee.getBody())))
        refuse(call.getLoc(), "this call cannot be inlined, as where a function calls itself; "
                              "write it as a loop");
      call.erase();
    }
  }
}

static void requireKnownOps(func::FuncOp function) {
  static const std::set<std::string, std::less<>> dialects = {
      "affine", "arith", "bufferization", "index", "linalg", "math", "memref", "scf", "tensor"};
  function.getBody().walk([](Operation *op) {
    if (!dialects.contains(std::string_view(op->getName().getDialectNamespace())) &&
        !isa<func::ReturnOp, UnrealizedConversionCastOp>(op) && nameOf(op) != "cf.assert")
      refuse(
          op->getLoc(), "'", nameOf(op),
          "' cannot be run; a payload is made of linalg, tensor, memref, arith, math and scf ops. "
          "Any other needs the workload's key 'reference', which names such a payload that "
          "computes the same");
  });
}

void Parsed::require(LogicalResult result) {
  if (failed(result))
    throw Error(ExitCode::BadInput, trim(diagnostics));
}

OwningOpRef<ModuleOp> Parsed::parse(const PayloadText &source, const std::string &entry) {
  requireShallowNesting(source.text, [&](int line) { return placeIn(source, line, 1); });
  reading = &source;
  llvm::SourceMgr buffers;
  buffers.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(source.text, bufferName), SMLoc());
  Block top;
  AsmParserState state;
  require(parseAsmSourceFile(buffers, &top, ParserConfig(&context, /*verifyAfterParse=*/false),
                             &state));
  locateInText(state, buffers, source);
  OwningOpRef<ModuleOp> whole = mlir::detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &top, &context, FileLineColLoc::get(&context, bufferName, 1, 1));
  require(success(whole && succeeded(verify(*whole))));

  func::FuncOp chosen = findEntry(*whole, entry, placeIn(source, 1, 1));
  try {
    inlineCalls(chosen);
    requireKnownOps(chosen);
  } catch (const Error &) {
    if (!lenient)
      throw;
  }
  OwningOpRef<ModuleOp> alone = ModuleOp::create(chosen.getLoc());
  for (memref::GetGlobalOp use : collect<memref::GetGlobalOp>(chosen))
    if (!alone->lookupSymbol(use.getName()))
      alone->push_back(SymbolTable::lookupNearestSymbolFrom(use, use.getNameAttr())->clone());
  chosen->moveBefore(alone->getBody(), alone->getBody()->end());
  chosen.setPublic();
  if (!source.standIns.empty()) {
    formulas = makeSizesDynamic(chosen, source.standIns);
    require(verify(*alone));
  }
  return alone;
}

Parsed::Parsed(const Payload &payload, bool lenient) : lenient(lenient) {
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerAllGPUToLLVMIRTranslations(registry);
  registerPluginDialects(registry);
  context.appendDialectRegistry(registry);
  for (const char *dialect :
       {"affine", "arith", "bufferization", "linalg", "math", "memref", "scf", "tensor"})
    context.getOrLoadDialect(dialect);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    Place place = placeOf(diagnostic.getLocation());
    if (place.file == bufferName)
      place = placeIn(*reading, place.line, place.column);
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      diagnostics += cat(place.str(), ": ", diagnostic.str(), '\n');
  });

  OwningOpRef<ModuleOp> witness =
      payload.witness ? parse(*payload.witness, payload.entry) : nullptr;
  module = parse(payload.source, payload.entry);
  function = *module->getOps<func::FuncOp>().begin();
  if (witness)
    requireSameProgram(function, *witness->getOps<func::FuncOp>().begin());
}

} // namespace lh::payload
