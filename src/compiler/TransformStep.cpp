#include "compiler/TransformStep.h"

#include "passes/Ir.h"

#include <llvm/Support/SourceMgr.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/AsmParser/AsmParserState.h>
#include <mlir/Dialect/Transform/IR/TransformOps.h>

namespace lh {
namespace {

constexpr StringLiteral opening = "transform.named_sequence @step(%root: !transform.any_op) {\n",
                        closing = "\ntransform.yield }";

/// A step as the body of a sequence, with where the parser has met each value.
class ParsedStep {
public:
  ParsedStep(const Step &step, MLIRContext &context)
      : step(step), source((opening + step.text + closing).str()) {
    llvm::SourceMgr files;
    files.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(source), {});
    std::vector<std::string> messages;
    ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
      messages.push_back(describe(diagnostic));
      for (Diagnostic &note : diagnostic.getNotes())
        messages.push_back(describe(note));
    });
    // The whole schedule is verified, where the sequences that a step includes are there too.
    ParserConfig config(&context, /*verifyAfterParse=*/false);
    if (failed(parseAsmSourceFile(files, &top, config, &state)))
      throw Error(ExitCode::BadInput, join(messages, "\n  "));
  }

  /// Each place in the step's text that names a value, in order.
  std::vector<StringRef> mentions() const {
    std::vector<StringRef> found;
    auto add = [&](const AsmParserState::SMDefinition &value) {
      for (SMRange range : llvm::concat<const SMRange>(ArrayRef(value.loc), value.uses))
        if (range.isValid() && range.Start.getPointer() >= body().begin())
          found.push_back(textOf(range));
    };
    for (const AsmParserState::BlockDefinition &block : state.getBlockDefs())
      llvm::for_each(block.arguments, add);
    for (const AsmParserState::OperationDefinition &op : state.getOpDefs())
      for (const auto &group : op.resultGroups)
        add(group.definition);
    std::ranges::sort(found, {}, [](StringRef name) { return name.data(); });
    // The parser may note one use more than once.
    auto isSamePlace = [](StringRef x, StringRef y) { return x.data() == y.data(); };
    found.erase(llvm::unique(found, isSamePlace), found.end());
    return found;
  }

  StringRef lastNameOfRoot() {
    Block &sequence = top.front().getRegion(0).front();
    Value root = sequence.getArgument(0);
    StringRef name = "%root";
    for (auto pass : sequence.getOps<transform::ApplyRegisteredPassOp>())
      if (const auto &results = state.getOpDef(pass)->resultGroups;
          pass.getTarget() == root && !results.empty()) {
        root = pass.getResult();
        name = textOf(results.front().definition.loc);
      }
    return name;
  }

  StringRef body() const { return StringRef(source).substr(opening.size(), step.text.size()); }

private:
  static StringRef textOf(SMRange range) {
    const char *start = range.Start.getPointer();
    return {start, static_cast<size_t>(range.End.getPointer() - start)};
  }

  std::string describe(Diagnostic &diagnostic) const {
    Place place = step.place;
    auto location = dyn_cast<FileLineColLoc>(diagnostic.getLocation());
    if (location && place.line > 0) {
      // The step starts on the second line.
      int last = static_cast<int>(body().rtrim('\n').count('\n'));
      place.line += std::clamp(static_cast<int>(location.getLine()) - 2, 0, last);
      place.column += static_cast<int>(location.getColumn()) - 1;
    }
    return cat(place.str(), ": ", diagnostic.str());
  }

  const Step &step;
  std::string source;
  Block top;
  AsmParserState state;
};

} // namespace

TransformStep::TransformStep(const Step &step, const std::string &rootBefore,
                             const std::string &prefix, MLIRContext &context) {
  auto renamed = [&](StringRef name) {
    return name == "%root" ? rootBefore : "%" + prefix + name.drop_front().str();
  };
  ParsedStep parsed(step, context);
  const char *done = parsed.body().begin();
  for (StringRef name : parsed.mentions()) {
    text.append(done, name.begin()).append(renamed(name));
    done = name.end();
  }
  text.append(done, parsed.body().end());
  rootAfter = renamed(parsed.lastNameOfRoot());
}

} // namespace lh
