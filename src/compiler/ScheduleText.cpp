#include "compiler/ScheduleText.h"

#include "compiler/Registry.h"
#include "compiler/TransformStep.h"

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
  return entries.empty() ? "" : cat(" with options = {", join(entries), '}');
}

std::string ScheduleText::symbolOf(const Stage &stage) { return "stage." + stage.name; }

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

void ScheduleText::addStage(const Stage &stage) {
  addLine(cat("  transform.named_sequence @", quote(symbolOf(stage)), "(%root: ", handle,
              " {transform.consumed}) -> ", handle, " {"),
          stage.place);
  std::string root = "%root";
  bool seenTransform = false;
  for (size_t number = 1; const Step &step : stage.steps) {
    if (step.kind == Step::Kind::Pass) {
      root = addPass(step, root, number++);
    } else {
      // Two steps may well use the same names.
      root = addTransform(step, root, seenTransform ? cat("step", number++, '.') : "");
      seenTransform = true;
    }
  }
  addLine(cat("    transform.yield ", root, " : ", handle), stage.place);
  addLine("  }", stage.place);
  addLine("", stage.place);
}

std::string ScheduleText::of(std::span<const Stage> stages) {
  ToolContext context;
  return ScheduleText(stages, context).text;
}

ScheduleText::ScheduleText(std::span<const Stage> stages, mlir::MLIRContext &context)
    : context(context) {
  const Place &top = stages.front().place;
  addLine("module attributes {transform.with_named_sequence} {", top);
  for (const Stage &stage : stages)
    if (!stage.steps.empty())
      addStage(stage);
  addLine(cat("  transform.named_sequence @__transform_main(%root: ", handle,
              " {transform.consumed}) {"),
          top);
  std::string root = "%root";
  for (const Stage &stage : stages) {
    if (stage.steps.empty())
      continue;
    std::string next = "%after." + stage.name;
    addLine(cat("    ", next, " = transform.include @", quote(symbolOf(stage)),
                " failures(propagate) (", root, ") : (", handle, ") -> ", handle),
            stage.place);
    root = next;
  }
  for (const char *line : {"    transform.yield", "  }", "}"})
    addLine(line, top);
}

} // namespace lh
