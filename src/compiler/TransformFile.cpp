#include "compiler/TransformFile.h"

#include "passes/Nesting.h"
#include "payload/Source.h"

#include <mlir/Dialect/Transform/IR/TransformOps.h>
#include <mlir/IR/Verifier.h>

namespace lh {

TransformFile::TransformFile(const Step &step, MLIRContext &context) {
  const std::string &file = step.place.file;
  requireShallowNesting(step.text, [&](int line) { return Place{file, line, 1}; });
  std::vector<std::string> messages;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    messages.push_back(
        cat(payload::placeOf(diagnostic.getLocation()).str(), ": ", diagnostic.str()));
  });
  whole = parseSourceString<ModuleOp>(step.text, ParserConfig(&context, /*verifyAfterParse=*/false),
                                      file);
  std::vector<std::string> names;
  for (auto sequence : whole ? collect<transform::NamedSequenceOp>(*whole)
                             : SmallVector<transform::NamedSequenceOp>()) {
    // A file may leave out the module around its sequences.
    sequence->getParentOp()->setAttr(transform::TransformDialect::kWithNamedSequenceAttrName,
                                     UnitAttr::get(&context));
    if (names.emplace_back(sequence.getName()) == step.entry && !sequence.isExternal())
      entry = sequence;
  }
  if (!whole || failed(verify(*whole)))
    throw Error(ExitCode::BadInput, lh::join(messages, "\n  "));
  if (!entry)
    badInput({file}, "there is no named sequence '", step.entry, "' for the step's 'entry'; ",
             names.empty() ? "write a transform.named_sequence" : suggest(step.entry, names));
  if (entry.getNumArguments() != 1 ||
      !isa<transform::TransformHandleTypeInterface>(entry.getArgument(0).getType()))
    payload::refuse(entry.getLoc(), "the sequence '", step.entry,
                    "' must take one handle, which is the payload's module");
  library = entry->getParentOfType<ModuleOp>();
}

} // namespace lh
