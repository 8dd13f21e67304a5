#include "compiler/Compiler.h"

#include "compiler/Launches.h"
#include "compiler/StepRunner.h"
#include "compiler/program/HostFunction.h"
#include "compiler/program/WholeProgram.h"
#include "payload/Source.h"
#include "worker/Worker.h"

#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/Target/LLVMIR/Export.h>

namespace lh {
namespace {

/// Takes one kernel through its stages.
class Compilation {
public:
  explicit Compilation(const CompileJob &job)
      : job(job), kernel(*job.part.kernel), steps(job.part), translators(job.target.translators()) {
    if (kernel.kind != programKind)
      return;
    FailureOr<FunctionOpInterface> host = findHostFunction(steps.payload(), kernel.written.entry);
    if (failed(host) || failed(requireArguments(*host, kernel.signature)))
      throw Error(ExitCode::BadInput, steps.diagnostics.takeErrors());
    outline = outlineOf(*host);
  }

  void runSteps(const Stage &stage, const std::function<void(const Step &)> &afterEach = {}) {
    steps.diagnostics.stage = stage.name;
    for (size_t i = 0; i < stage.steps.size(); ++i) {
      steps.run(stage, i);
      if (afterEach)
        afterEach(stage.steps[i]);
    }
  }

  /// Follows the stage's steps. Returns what the stage leaves, if that is `wanted`.
  Dump translate(const Stage &stage, bool wanted) {
    reportActivity(cat("in stage '", stage.name, "'"));
    if (stage.translate.empty() && hasLeftMlir) // a translation that is switched off
      return {stage.name, "txt", ""};
    if (stage.translate.empty())
      return {stage.name, "mlir", wanted ? steps.text() : ""};
    if (stage.translate == "llvm") {
      leaveMlir(stage);
      if (!code.llvm)
        return {stage.name, "txt", "The stages have made binaries, so there is no LLVM IR.\n"};
      return {stage.name, "ll", wanted ? trim(payload::textOf(*code.llvm)) + '\n' : ""};
    }
    const Translator &translator = nextTranslator(stage);
    if (!code.binaries.empty())
      return {stage.name, "txt", adoptBinaries(stage, translator)};
    Translation translation{job.arch, code.llvm.get(), code.program};
    try {
      return {stage.name, translator.extension, translator.run(translation, wanted)};
    } catch (const CompileError &error) {
      throw CompileError(cat(trim(error.what()), "\n  in stage '", stage.name, "'"));
    }
  }

  /// Empty once it is no MLIR.
  std::string mlir() const { return hasLeftMlir ? "" : steps.text(); }

  /// What the machine lacks for an optional stage; empty if it can run.
  std::string missingFor(const Stage &stage) const {
    auto found = std::ranges::find(translators, stage.translate, &Translator::name);
    return found != translators.end() && found->missing ? found->missing() : "";
  }

  /// Puts the user's file in place of what `stage` leaves.
  void resume(const Stage &stage) {
    if (stage.translate.empty()) {
      steps.replacePayload(job.resumeFile);
    } else if (stage.translate == "llvm") {
      runSteps(stage);
      leaveMlir(stage);
      resumeLlvm();
    } else {
      const Translator &translator = nextTranslator(stage);
      if (!translator.resume)
        badInput({"--from-stage"}, "nothing comes after stage '", stage.name,
                 "'; name an earlier one");
      code.binaries.clear();
      Translation translation{job.arch, code.llvm.get(), code.program};
      translator.resume(translation, job.resumeFile);
    }
  }

  bundle::Program finish() {
    if (translated == 0)
      badInput(job.part.stages.back().place,
               "the stages end before there is a kernel; they need "
               "'translate: llvm' and then 'translate: ",
               translators.front().name, "', unless the schedule says 'accepts: program'");
    if (!steps.diagnostics.remarks.empty())
      code.program.kernel["remarks"] = steps.diagnostics.remarks;
    code.program.files.merge(constants);
    return std::move(code.program);
  }

private:
  void leaveMlir(const Stage &stage) {
    hasLeftMlir = true;
    if (kernel.kind != programKind && launchesPlainly(steps.payload())) {
      readPlainLaunches(stage);
      return;
    }
    FailureOr<LoweredProgram> whole =
        readWholeProgram(steps.payload(), outline, kernel, job.target.runsHostCode(), llvmContext);
    if (failed(whole))
      steps.fail(stage);
    code = std::move(*whole);
    constants = std::exchange(code.program.files, {});
  }

  void readPlainLaunches(const Stage &stage) {
    ModuleOp payload = steps.payload();
    FailureOr<bundle::Program> launches = readLaunches(payload, kernel.signature);
    if (failed(launches))
      steps.fail(stage);
    code.program = std::move(*launches);
    try {
      requireSignature(code.program, kernel.signature);
    } catch (const std::invalid_argument &error) {
      if (job.resumeStage.empty())
        throw CompileError(error.what());
      badInput({job.resumeFile}, error.what());
    }
    auto kernels = payload.getOps<gpu::GPUModuleOp>();
    if (!llvm::hasSingleElement(kernels))
      payload.emitError("expected one gpu.module, with every kernel in it");
    else
      code.llvm = translateModuleToLLVMIR(*kernels.begin(), llvmContext, "kernels");
    if (!code.llvm)
      steps.fail(stage);
  }

  const Translator &nextTranslator(const Stage &stage) {
    std::vector<std::string> order = {"llvm"};
    for (const Translator &translator : translators)
      order.push_back(translator.name);
    if (!hasLeftMlir || translated == translators.size() ||
        translators[translated].name != stage.translate)
      badInput(stage.place, "stage '", stage.name, "' cannot translate to '", stage.translate,
               "' here; target ", job.target.name(),
               " translates to these, in order: ", lh::join(order));
    return translators[translated++];
  }

  /// Each takes the place of the translator's own work, as a user's edit of its dump would.
  std::string adoptBinaries(const Stage &stage, const Translator &translator) {
    if (!translator.resume)
      throw CompileError(cat(stage.place.str(), ": this target takes a gpu.binary only as LLVM ",
                             "bitcode; give gpu-module-to-binary the option format=llvm"));
    std::vector<bundle::Launch> &launches = code.program.launches;
    for (const auto &[name, bytes] : std::exchange(code.binaries, {})) {
      bundle::Program own{code.program.buffers, launches};
      Translation translation{job.arch, nullptr, own};
      TemporaryFolder folder;
      writeFile(folder.path / "gpu.binary", bytes);
      try {
        translator.resume(translation, folder.path / "gpu.binary");
      } catch (const std::runtime_error &error) {
        throw CompileError(cat("in gpu.binary @", name, ": ", trim(error.what()),
                               "\n  with format=llvm, lh generates the code itself\n  in stage '",
                               stage.name, "'"));
      }
      for (auto [launch, adopted] : llvm::zip(launches, own.launches))
        if (launch.file == name) {
          launch = adopted;
          launch.file = cat(name, '-', adopted.file);
          code.program.files[launch.file] = own.files.at(adopted.file);
        }
    }
    return "The stages have made this code themselves.\n";
  }

  void resumeLlvm() {
    std::string text = readFile(job.resumeFile), problems;
    llvm::SMDiagnostic error;
    code.binaries.clear();
    code.llvm = llvm::parseIR(llvm::MemoryBufferRef(text, "kernels"), error, llvmContext);
    if (!code.llvm)
      badInput({job.resumeFile, error.getLineNo(), error.getColumnNo() + 1},
               error.getMessage().str());
    if (llvm::raw_string_ostream stream(problems); llvm::verifyModule(*code.llvm, &stream))
      badInput({job.resumeFile}, trim(problems));
  }

  const CompileJob &job;
  const Kernel &kernel;
  StepRunner steps;
  HostOutline outline;
  bool hasLeftMlir = false;
  std::vector<Translator> translators;
  size_t translated = 0;
  llvm::LLVMContext llvmContext;
  LoweredProgram code;
  /// The files of the host's constants. A translator expects a program to have only its code.
  std::map<std::string, std::string> constants;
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
      compilation.runSteps(stage);
      compilation.translate(stage, false);
    }
  }
  return compilation.finish();
}

void dump(const CompileJob &job, const DumpRequest &request,
          const std::function<void(const Dump &)> &take) {
  Compilation compilation(job);
  for (const Stage &stage : job.part.stages) {
    if (std::string missing = compilation.missingFor(stage); !missing.empty()) {
      if (stage.name == request.stage)
        throw Error(ExitCode::Missing, missing);
      continue;
    }
    bool wanted = request.stage.empty() || stage.name == request.stage;
    if (wanted && request.before)
      take({stage.name, "mlir", compilation.mlir(), Dump::Moment::Before});
    compilation.runSteps(stage, [&](const Step &step) {
      if (wanted && request.eachStep)
        take({stage.name, "mlir", compilation.mlir(), Dump::Moment::AfterStep, describe(step)});
    });
    Dump result = compilation.translate(stage, wanted);
    if (wanted)
      take(result);
    if (stage.name == request.stage)
      return;
  }
}

} // namespace lh
