#pragma once

#include "config/Schedule.h"

#include <span>

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace lh {

/// Stages as a module of the transform dialect: a named sequence for each stage that has steps,
/// and a `__transform_main` that chains them.
class ScheduleText {
public:
  enum class Form {
    /// Its transform files are in it. A tool cannot be, and leaves a comment.
    Library,
    /// The same, for a file that also has the payload, as the module @payload.
    BesidePayload,
    /// Each pass and each transform also has a sequence of its own. Files and tools are left out.
    ToRun
  };
  ScheduleText(std::span<const Stage> stages, mlir::MLIRContext &context, Form form);
  /// The text alone, for a caller that has no context.
  static std::string of(std::span<const Stage> stages);

  static std::string symbolOf(const Stage &stage);
  static std::string symbolOf(const Stage &stage, size_t step);
  /// Where in the YAML a position in `text` comes from.
  Place sourceOf(unsigned line, unsigned column) const;

  std::string text;

private:
  void addLine(const std::string &line, const Place &source, bool verbatim = false);
  void addStage(const Stage &stage);
  void addSequence(const std::string &symbol, std::span<const Step> steps, const Place &place);
  /// One that includes others in turn.
  void addChain(const std::string &symbol, const std::vector<std::string> &links,
                const Place &place);
  void addMain(std::span<const Stage> stages);
  void addFile(const Step &step, const std::string &root);
  /// Both return the name that the root has afterwards.
  std::string addTransform(const Step &step, const std::string &root, const std::string &prefix);
  std::string addPass(const Step &step, const std::string &root, size_t number);

  struct Line {
    Place source;
    bool verbatim;
  };
  std::vector<Line> lines;
  mlir::MLIRContext &context;
  Form form;
  /// For each transform file: its module, and the sequence that calls into it.
  std::vector<std::string> files;
};

} // namespace lh
