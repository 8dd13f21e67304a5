#include "compiler/Compiler.h"

#include "compiler/Launches.h"
#include "compiler/Registry.h"
#include "compiler/ScheduleText.h"
#include "passes/Sizes.h"

#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/Dialect/Transform/IR/TransformOps.h>
#include <mlir/Dialect/Transform/Transforms/TransformInterpreterUtils.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Target/LLVMIR/Export.h>

namespace lh {
namespace {

constexpr const char *scheduleBuffer = "<schedule>", *payloadBuffer = "<payload>";

/// Adds what a variant may rely on to what the arguments say of their dynamic sizes.
void declareRanges(ModuleOp payload, const std::map<std::string, SizeRange> &ranges) {
  Builder b(payload);
  auto withRange = [&](Attribute size) -> Attribute {
    NamedAttrList facts(cast<DictionaryAttr>(size));
    auto name = dyn_cast_or_null<StringAttr>(facts.get("name"));
    if (!name || !ranges.contains(name.str()))
      return size;
    const SizeRange &range = ranges.at(name.str());
    facts.set("least", b.getI64IntegerAttr(range.least));
    facts.set("most", b.getI64IntegerAttr(range.most));
    facts.set("multiple", b.getI64IntegerAttr(range.multipleOf));
    return facts.getDictionary(b.getContext());
  };
  for (auto function : payload.getOps<func::FuncOp>())
    for (unsigned i = 0; i < function.getNumArguments(); ++i)
      if (auto sizes = function.getArgAttrOfType<ArrayAttr>(i, sizesAttribute))
        function.setArgAttr(i, sizesAttribute,
                            b.getArrayAttr(llvm::map_to_vector(sizes, withRange)));
}

/// Takes one kernel through its stages.
class Compilation {
public:
  explicit Compilation(const CompileJob &job)
      : job(job), schedule(job.part.stages, context), translators(job.target.translators()) {
    context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) { note(diagnostic); });
    parseSchedule();
    payload = parseSourceString<ModuleOp>(job.part.kernel->text, &context, payloadBuffer);
    if (!payload)
      throw CompileError(takeDiagnostics());
    declareRanges(*payload, job.part.ranges);
  }

  /// Returns what the stage leaves, if that is `wanted`.
  Dump run(const Stage &stage, bool wanted) {
    applySteps(stage);
    if (stage.translate.empty() && llvmModule) // a translation that is switched off
      return {stage.name, "txt", ""};
    if (stage.translate.empty())
      return {stage.name, "mlir", wanted ? print(*payload) : ""};
    if (stage.translate == "llvm") {
      leaveMlir(stage);
      return {stage.name, "ll", wanted ? print(*llvmModule) : ""};
    }
    const Translator &translator = nextTranslator(stage);
    Translation translation{job.arch, llvmModule.get(), program};
    return {stage.name, translator.extension, translator.run(translation, wanted)};
  }

  /// What the machine lacks for an optional stage; empty if it can run.
  std::string missingFor(const Stage &stage) const {
    auto found = std::ranges::find(translators, stage.translate, &Translator::name);
    return found != translators.end() && found->missing ? found->missing() : "";
  }

  /// Puts the user's file in place of what `stage` leaves.
  void resume(const Stage &stage) {
    if (stage.translate.empty())
      return resumeMlir();
    if (stage.translate == "llvm") {
      run(stage, false);
      return resumeLlvm();
    }
    const Translator &translator = nextTranslator(stage);
    if (!translator.resume)
      badInput({"--from-stage"}, "nothing comes after stage '", stage.name,
               "'; name an earlier one");
    Translation translation{job.arch, llvmModule.get(), program};
    translator.resume(translation, job.resumeFile);
  }

  bundle::Program finish() {
    if (program.files.empty())
      badInput(job.part.stages.back().place,
               "the stages end before there is a kernel; they need "
               "'translate: llvm' and then 'translate: ",
               translators.front().name, "'");
    return std::move(program);
  }

private:
  template <typename Printable>
  static std::string print(const Printable &ir) {
    std::string text;
    llvm::raw_string_ostream(text) << ir;
    return trim(text) + '\n';
  }

  Place placeOf(FileLineColLoc location) const {
    if (location.getFilename() == scheduleBuffer)
      return schedule.sourceOf(location.getLine(), location.getColumn());
    return {location.getFilename().str(), int(location.getLine()), int(location.getColumn())};
  }

  void note(Diagnostic &diagnostic) {
    // A note such as "target op" points into a payload that the user has not seen.
    if (diagnostic.getSeverity() == DiagnosticSeverity::Warning || diagnostic.str() == "target op")
      return;
    auto location = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
    bool inFile = location && location.getFilename() != payloadBuffer && location.getLine() > 0;
    std::string line = (inFile ? placeOf(location).str() + ": " : "") + diagnostic.str();
    // The schedule's line is what the user can change, so it leads.
    bool leads = inFile && location.getFilename() == scheduleBuffer &&
                 diagnostic.getSeverity() == DiagnosticSeverity::Error;
    diagnostics.insert(leads ? diagnostics.begin() + leading++ : diagnostics.end(), line);
    if (diagnostic.getSeverity() != DiagnosticSeverity::Note)
      for (Diagnostic &attached : diagnostic.getNotes())
        note(attached);
  }

  std::string takeDiagnostics() {
    constexpr size_t kept = 8;
    diagnostics.resize(std::min(diagnostics.size(), kept));
    leading = 0;
    return join(std::exchange(diagnostics, {}), "\n  ");
  }

  void parseSchedule() {
    library = parseSourceString<ModuleOp>(schedule.text, &context, scheduleBuffer);
    if (!library)
      throw Error(ExitCode::BadInput, takeDiagnostics());
    for (auto pass : collect<transform::ApplyRegisteredPassOp>(*library))
      if (!PassInfo::lookup(pass.getPassName()) && !PassPipelineInfo::lookup(pass.getPassName()))
        badInput(placeOf(cast<FileLineColLoc>(pass.getLoc())), "unknown pass '",
                 pass.getPassName().str(), "'; 'lh opt --help' lists them");
  }

  [[noreturn]] void failStage(const Stage &stage) {
    std::string place = leading ? "" : stage.place.str() + ": ";
    throw CompileError(cat(place, takeDiagnostics(), "\n  in stage '", stage.name, "'"));
  }

  void applySteps(const Stage &stage) {
    if (stage.steps.empty())
      return;
    Operation *sequence = library->lookupSymbol(ScheduleText::symbolOf(stage));
    transform::TransformOptions options;
    options.enableEnforceSingleToplevelTransformOp(false);
    if (failed(transform::applyTransformNamedSequence(*payload, sequence, *library, options)) ||
        failed(verify(*payload)))
      failStage(stage);
    takeDiagnostics();
  }

  void leaveMlir(const Stage &stage) {
    FailureOr<bundle::Program> launches = readLaunches(*payload, job.part.kernel->signature);
    if (failed(launches))
      failStage(stage);
    program = std::move(*launches);
    try {
      requireSignature(program, job.part.kernel->signature);
    } catch (const std::invalid_argument &error) {
      if (job.resumeStage.empty())
        throw CompileError(error.what());
      badInput({job.resumeFile}, error.what());
    }
    auto kernels = payload->getOps<gpu::GPUModuleOp>();
    if (!llvm::hasSingleElement(kernels))
      payload->emitError("expected one gpu.module, with every kernel in it");
    else
      llvmModule = translateModuleToLLVMIR(*kernels.begin(), llvmContext, "kernels");
    if (!llvmModule)
      failStage(stage);
  }

  const Translator &nextTranslator(const Stage &stage) {
    std::vector<std::string> order = {"llvm"};
    for (const Translator &translator : translators)
      order.push_back(translator.name);
    if (!llvmModule || translated == translators.size() ||
        translators[translated].name != stage.translate)
      badInput(stage.place, "stage '", stage.name, "' cannot translate to '", stage.translate,
               "' here; target ", job.target.name(),
               " translates to these, in order: ", join(order));
    return translators[translated++];
  }

  void resumeMlir() {
    OwningOpRef<ModuleOp> file =
        parseSourceString<ModuleOp>(readFile(job.resumeFile), &context, job.resumeFile.string());
    if (!file)
      throw Error(ExitCode::BadInput, takeDiagnostics());
    // A dump made --with-schedule holds two modules.
    for (ModuleOp nested : llvm::make_early_inc_range(file->getOps<ModuleOp>()))
      if (nested->hasAttr(transform::TransformDialect::kWithNamedSequenceAttrName))
        nested.erase();
    auto nested = file->getOps<ModuleOp>();
    payload = nested.empty() ? file->clone() : (*nested.begin()).clone();
  }

  void resumeLlvm() {
    std::string text = readFile(job.resumeFile), problems;
    llvm::SMDiagnostic error;
    llvmModule = llvm::parseIR(llvm::MemoryBufferRef(text, "kernels"), error, llvmContext);
    if (!llvmModule)
      badInput({job.resumeFile, error.getLineNo(), error.getColumnNo() + 1},
               error.getMessage().str());
    if (llvm::raw_string_ostream stream(problems); llvm::verifyModule(*llvmModule, &stream))
      badInput({job.resumeFile}, trim(problems));
  }

  const CompileJob &job;
  ToolContext context;
  ScheduleText schedule;
  std::vector<Translator> translators;
  size_t translated = 0;
  std::vector<std::string> diagnostics;
  size_t leading = 0;
  OwningOpRef<ModuleOp> library, payload;
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> llvmModule;
  bundle::Program program;
};

} // namespace

bundle::Program compile(const CompileJob &job) {
  Compilation compilation(job);
  auto resumed = std::ranges::find(job.part.stages, job.resumeStage, &Stage::name);
  // The launches are read off MLIR, so an edit of what comes later still needs the stages before.
  bool skipping = resumed != job.part.stages.end() && resumed->translate.empty();
  for (const Stage &stage : job.part.stages) {
    if (stage.name == job.resumeStage) {
      compilation.resume(stage);
      skipping = false;
    } else if (!skipping && compilation.missingFor(stage).empty()) {
      compilation.run(stage, false);
    }
  }
  return compilation.finish();
}

void dump(const CompileJob &job, const std::string &only,
          const std::function<void(const Dump &)> &take) {
  Compilation compilation(job);
  for (const Stage &stage : job.part.stages) {
    if (std::string missing = compilation.missingFor(stage); !missing.empty()) {
      if (stage.name == only)
        throw Error(ExitCode::Missing, missing);
      continue;
    }
    bool wanted = only.empty() || stage.name == only;
    Dump result = compilation.run(stage, wanted);
    if (wanted)
      take(result);
    if (stage.name == only)
      return;
  }
}

} // namespace lh
