#include "compiler/ScheduleText.h"

#include "compiler/Registry.h"
#include "compiler/TransformFile.h"
#include "compiler/TransformStep.h"
#include "payload/Source.h"

namespace lh {

static const std::string handle = "!transform.any_op";
constexpr int bodyIndent = 4;

static std::string quote(const std::string &text) {
  return cat('"', replaceAll(replaceAll(text, "\\", "\\\\"), "\"", "\\\""), '"');
}

/// `a=1 b=[2, 3] c` as the dictionary that transform.apply_registered_pass takes.
static std::string optionDictionary(const std::string &options) {
  std::vector<std::string> words(1);
  int depth = 0;
  for (char c : options) {
    depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    if (depth == 0 && std::isspace(static_cast<unsigned char>(c)))
      words.emplace_back();
    else
      words.back() += c;
  }
  std::vector<std::string> entries;
  for (const std::string &word : words) {
    if (word.empty())
      continue;
    size_t equals = word.find('=');
    std::string value = equals == std::string::npos ? "true" : word.substr(equals + 1);
    if (value.starts_with('['))
      std::erase_if(value, [](char c) { return c == '[' || c == ']' || c == ' '; });
    entries.push_back(cat(quote(word.substr(0, equals)), " = ", quote(value)));
  }
  return entries.empty() ? "" : cat(" with options = {", lh::join(entries), '}');
}

std::string ScheduleText::symbolOf(const Stage &stage) { return "stage." + stage.name; }

std::string ScheduleText::symbolOf(const Stage &stage, size_t step) {
  return stage.steps.size() == 1 ? symbolOf(stage) : cat(symbolOf(stage), '.', step);
}

void ScheduleText::addLine(const std::string &line, const Place &source, bool verbatim) {
  text += line + '\n';
  lines.push_back({source, verbatim});
}

Place ScheduleText::sourceOf(unsigned line, unsigned column) const {
  auto [place, verbatim] = lines[std::clamp<size_t>(line, 1, lines.size()) - 1];
  if (verbatim)
    place.column += std::max<int>(column - 1 - bodyIndent, 0);
  return place;
}

std::string ScheduleText::addTransform(const Step &step, const std::string &root,
                                       const std::string &prefix) {
  auto [body, rootAfter] = TransformStep(step, root, prefix, context);
  Place place = step.place;
  for (const std::string &line : split(body.substr(0, body.find_last_not_of('\n') + 1), '\n')) {
    addLine(line.empty() ? "" : std::string(bodyIndent, ' ') + line, place, true);
    place.line += place.line > 0;
  }
  return rootAfter;
}

std::string ScheduleText::addPass(const Step &step, const std::string &root, size_t number) {
  std::string spec = trim(step.text);
  size_t brace = spec.find('{');
  if (brace != std::string::npos && !spec.ends_with('}'))
    badInput(step.place, "the options of '", spec,
             "' lack their '}'; inside [...], quote the pass");
  std::string options =
      brace == std::string::npos ? "" : spec.substr(brace + 1, spec.size() - brace - 2);
  std::string target = root, signature = cat(" : (", handle, ") -> ", handle);
  if (!step.within.empty()) {
    target = cat("%within.", number);
    addLine(cat("    ", target, " = transform.structured.match ops{[", quote(step.within), "]} in ",
                root, signature),
            step.place);
  }
  std::string result = cat(step.within.empty() ? "%root." : "%passed.", number);
  addLine(cat("    ", result, " = transform.apply_registered_pass ",
              quote(trim(spec.substr(0, brace))), optionDictionary(options), " to ", target,
              signature),
          step.place);
  return step.within.empty() ? result : root;
}

/// The file's sequence may consume its handle, so it gets a copy, in a sequence of its own.
void ScheduleText::addFile(const Step &step, const std::string &root) {
  TransformFile file(step, context);
  std::string name = cat("file.", files.size());
  file.library.setSymName(name);
  std::string module, type = payload::textOf(file.entry.getArgument(0).getType());
  llvm::raw_string_ostream stream(module);
  file.library.print(stream, OpPrintingFlags().useLocalScope());
  files.push_back(cat(module, "\ntransform.named_sequence @run.", name, "(%root: ", handle,
                      " {transform.readonly}) {\n  %own = transform.cast %root : ", handle, " to ",
                      type, "\n  transform.include @", name, "::@", quote(step.entry),
                      " failures(propagate) (%own) : ",
                      payload::textOf(file.entry.getFunctionType()), "\n  transform.yield\n}"));
  addLine(cat("    transform.include @run.", name, " failures(propagate) (", root, ") : (", handle,
              ") -> ()"),
          step.place);
}

static std::string opening(const std::string &symbol) {
  return cat("  transform.named_sequence @", quote(symbol), "(%root: ", handle,
             " {transform.consumed}) -> ", handle, " {");
}

static std::string inclusion(const std::string &symbol, const std::string &from,
                             const std::string &to) {
  return cat("    ", to, " = transform.include @", quote(symbol), " failures(propagate) (", from,
             ") : (", handle, ") -> ", handle);
}

void ScheduleText::addSequence(const std::string &symbol, std::span<const Step> steps,
                               const Place &place) {
  addLine(opening(symbol), place);
  std::string root = "%root";
  bool seenTransform = false;
  for (size_t number = 1; const Step &step : steps) {
    if (step.kind == Step::Kind::Pass) {
      root = addPass(step, root, number++);
    } else if (step.kind == Step::Kind::Transform) {
      // Two steps may well use the same names.
      root = addTransform(step, root, seenTransform ? cat("step", number++, '.') : "");
      seenTransform = true;
    } else if (step.kind == Step::Kind::Tool) {
      addLine(cat("    // Here lh pipes the IR through the tool ", compactJson(step.text),
                  ", which a replay leaves out."),
              step.place);
    } else if (form != Form::ToRun) {
      addFile(step, root);
    }
  }
  for (const std::string &line :
       {cat("    transform.yield ", root, " : ", handle), cat("  }"), cat("")})
    addLine(line, place);
}

void ScheduleText::addChain(const std::string &symbol, const std::vector<std::string> &links,
                            const Place &place) {
  addLine(opening(symbol), place);
  std::string root = "%root";
  for (auto [i, link] : llvm::enumerate(links)) {
    addLine(inclusion(link, root, cat("%root.", i)), place);
    root = cat("%root.", i);
  }
  addLine(cat("    transform.yield ", root, " : ", handle), place);
  addLine("  }", place);
}

void ScheduleText::addStage(const Stage &stage) {
  if (form != Form::ToRun || stage.steps.size() == 1) {
    addSequence(symbolOf(stage), stage.steps, stage.place);
    return;
  }
  std::vector<std::string> links;
  for (const Step &step : stage.steps)
    addSequence(links.emplace_back(symbolOf(stage, links.size())), {&step, 1}, stage.place);
  addChain(symbolOf(stage), links, stage.place);
}

void ScheduleText::addMain(std::span<const Stage> stages) {
  const Place &top = stages.front().place;
  bool isBeside = form == Form::BesidePayload;
  addLine(cat("  transform.named_sequence @__transform_main(%root: ", handle, " {transform.",
              isBeside ? "readonly" : "consumed", "}) {"),
          top);
  std::string root = isBeside ? "%payload" : "%root";
  if (isBeside)
    addLine(cat("    %payload = transform.structured.match ops{[\"builtin.module\"]} ",
                "attributes {sym_name = \"payload\"} in %root : (", handle, ") -> ", handle),
            top);
  for (const Stage &stage : stages) {
    if (stage.steps.empty())
      continue;
    addLine(inclusion(symbolOf(stage), root, "%after." + stage.name), stage.place);
    root = "%after." + stage.name;
  }
  addLine("    transform.yield", top);
  addLine("  }", top);
}

std::string ScheduleText::of(std::span<const Stage> stages) {
  ToolContext context;
  return ScheduleText(stages, context, Form::Library).text;
}

ScheduleText::ScheduleText(std::span<const Stage> stages, mlir::MLIRContext &context, Form form)
    : context(context), form(form) {
  const Place &top = stages.front().place;
  addLine("module attributes {transform.with_named_sequence} {", top);
  for (const Stage &stage : stages)
    if (!stage.steps.empty())
      addStage(stage);
  for (const std::string &file : files)
    for (const std::string &line : split(file, '\n'))
      addLine("  " + line, top);
  addMain(stages);
  addLine("}", top);
}

} // namespace lh
