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
  ScheduleText(std::span<const Stage> stages, mlir::MLIRContext &context);
  /// The text alone, for a caller that has no context.
  static std::string of(std::span<const Stage> stages);

  static std::string symbolOf(const Stage &stage);
  /// Where in the YAML a position in `text` comes from.
  Place sourceOf(unsigned line, unsigned column) const;

  std::string text;

private:
  void addLine(const std::string &line, const Place &source, bool verbatim = false);
  void addStage(const Stage &stage);
  /// Both return the name that the root has afterwards.
  std::string addTransform(const Step &step, const std::string &root, const std::string &prefix);
  std::string addPass(const Step &step, const std::string &root, size_t number);

  struct Line {
    Place source;
    bool verbatim;
  };
  std::vector<Line> lines;
  mlir::MLIRContext &context;
};

} // namespace lh
