#include "compiler/StepRunner.h"

#include "compiler/OutsideTools.h"
#include "compiler/TransformFile.h"
#include "passes/Nesting.h"
#include "passes/Sizes.h"
#include "payload/Source.h"
#include "worker/Worker.h"

#include <mlir/Dialect/Transform/IR/TransformOps.h>
#include <mlir/Dialect/Transform/Transforms/TransformInterpreterUtils.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>

namespace lh {

constexpr const char *scheduleBuffer = "<schedule>", *payloadBuffer = "<payload>",
                     *toolBuffer = "<output>";

/// Adds what a variant may rely on to what the arguments say of their dynamic sizes.
static void declareRanges(ModuleOp payload, const std::map<std::string, SizeRange> &ranges) {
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

std::string describe(const Step &step) {
  switch (step.kind) {
  case Step::Kind::Pass:
    return trim(step.text) + (step.within.empty() ? "" : " within " + step.within);
  case Step::Kind::Transform:
    return "the transform at " + step.place.str();
  case Step::Kind::TransformFile:
    return cat('@', step.entry, " of ", step.place.file);
  case Step::Kind::Tool:
    break;
  }
  return trim(cat("tool ", step.text, ' ', lh::join(step.arguments, " ")));
}

StepRunner::StepRunner(const Part &part)
    : part(part), schedule(part.stages, context, ScheduleText::Form::ToRun),
      diagnostics(context, [this](FileLineColLoc location) { return sourceOf(location); }) {
  {
    // Each sequence may consume the root, and the user has no say in that.
    ScopedDiagnosticHandler ours(&context, [](Diagnostic &diagnostic) {
      return success(StringRef(diagnostic.str()).contains("but is marked as consumed"));
    });
    library = parseSourceString<ModuleOp>(schedule.text, &context, scheduleBuffer);
  }
  if (!library)
    throw Error(ExitCode::BadInput, diagnostics.takeErrors());
  requireKnownPasses(*library);
  for (const Stage &stage : part.stages)
    for (const Step &step : stage.steps)
      if (step.kind == Step::Kind::Tool)
        requireTool(step);
      else if (step.kind == Step::Kind::TransformFile)
        requireKnownPasses(*TransformFile(step, context).whole);

  const std::vector<Place> &lines = part.kernel->written.lines;
  if (!lines.empty())
    requireShallowNesting(part.kernel->text, [&](int line) { return lines.at(line - 1); });
  module = parse(part.kernel->text, payloadBuffer);
  if (!module && !lines.empty())
    throw Error(ExitCode::BadInput, diagnostics.takeErrors());
  if (!module)
    throw CompileError(diagnostics.takeErrors());
  declareRanges(*module, part.ranges);
}

std::optional<Diagnostics::Source> StepRunner::sourceOf(FileLineColLoc location) const {
  std::string file = location.getFilename().str();
  unsigned line = location.getLine(), column = location.getColumn();
  if (file == scheduleBuffer)
    return {{schedule.sourceOf(line, column), true}};
  if (file == toolBuffer)
    return std::nullopt;
  if (file == payloadBuffer) {
    const std::vector<Place> &lines = part.kernel->written.lines;
    if (lines.empty())
      return std::nullopt;
    Place place = lines[std::min<size_t>(line, lines.size()) - 1];
    place.column += static_cast<int>(column) - 1;
    return {{place}};
  }
  bool isStep = llvm::any_of(part.stages, [&](const Stage &stage) {
    return llvm::any_of(stage.steps, [&](const Step &step) { return step.place.file == file; });
  });
  return {{payload::placeOf(location), isStep}};
}

void StepRunner::requireKnownPasses(Operation *sequences) const {
  for (auto pass : collect<transform::ApplyRegisteredPassOp>(sequences))
    if (!PassInfo::lookup(pass.getPassName()) && !PassPipelineInfo::lookup(pass.getPassName())) {
      auto location = pass.getLoc()->findInstanceOf<FileLineColLoc>();
      std::optional<Diagnostics::Source> source = location ? sourceOf(location) : std::nullopt;
      badInput(source ? source->place : part.stages.front().place, "unknown pass '",
               pass.getPassName().str(),
               "'; 'lh opt --help' lists them, and --load-plugin adds those of a plugin");
    }
}

/// A dump made --with-schedule holds two modules, and so does a reproducer.
OwningOpRef<ModuleOp> StepRunner::parse(const std::string &text, const std::string &name) {
  OwningOpRef<ModuleOp> file = parseSourceString<ModuleOp>(text, &context, name);
  if (!file)
    return nullptr;
  for (ModuleOp nested : llvm::make_early_inc_range(file->getOps<ModuleOp>()))
    if (nested->hasAttr(transform::TransformDialect::kWithNamedSequenceAttrName))
      nested.erase();
  auto nested = file->getOps<ModuleOp>();
  if (nested.empty() || !file->getOps<func::FuncOp>().empty())
    return file;
  return (*nested.begin()).clone();
}

void StepRunner::replacePayload(const fs::path &file) {
  module = parse(readFile(file), file);
  if (!module)
    throw Error(ExitCode::BadInput, diagnostics.takeErrors());
}

std::string StepRunner::text() const { return trim(payload::textOf(*module)) + '\n'; }

void StepRunner::fail(const Stage &stage) {
  throw CompileError(cat(diagnostics.takeErrors(stage.place), "\n  in stage '", stage.name, "'"));
}

LogicalResult StepRunner::apply(Operation *sequence, ModuleOp sequences) {
  transform::TransformOptions options;
  options.enableEnforceSingleToplevelTransformOp(false);
  return transform::applyTransformNamedSequence(*module, sequence, sequences, options);
}

LogicalResult StepRunner::pipeThroughTool(const Step &step) {
  ToolOutput output = runTool(step, text());
  std::string name = cat("tool '", step.text, "' ");
  if (!output.failure.empty()) {
    constexpr size_t kept = 2000;
    return emitError(UnknownLoc::get(&context))
           << name << output.failure << (output.messages.empty() ? "" : ": ")
           << replaceAll(output.messages.substr(0, kept), "\n", "\n  ");
  }
  if (!output.messages.empty())
    diagnostics.tell(cat(name, "says: ", output.messages));
  OwningOpRef<ModuleOp> result = parse(output.ir, toolBuffer);
  if (!result)
    return emitError(UnknownLoc::get(&context))
           << "that is in what " << name << "printed; for another version of MLIR, try its "
           << "--mlir-print-op-generic";
  module = std::move(result);
  return success();
}

void StepRunner::run(const Stage &stage, size_t number) {
  const Step &step = stage.steps[number];
  reportActivity(cat("in stage '", stage.name, "', at ", describe(step)));
  LogicalResult result = success();
  if (step.kind == Step::Kind::Tool) {
    result = pipeThroughTool(step);
  } else if (step.kind == Step::Kind::TransformFile) {
    TransformFile file(step, context);
    result = apply(file.entry, file.library);
  } else {
    result = apply(library->lookupSymbol(ScheduleText::symbolOf(stage, number)), *library);
  }
  llvm::outs().flush();
  // A transform may leave the IR broken for the next step to mend.
  bool isLast = number + 1 == stage.steps.size();
  if (failed(result) || (isLast && failed(verify(*module))))
    fail(stage);
  if (std::string errors = diagnostics.takeErrors(); !errors.empty())
    diagnostics.tell(cat("warning: stage '", stage.name, "' went on after an error: ", errors));
}

} // namespace lh
