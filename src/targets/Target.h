#pragma once

#include "bundle/Bundle.h"
#include "config/Parts.h"
#include "config/Schedule.h"
#include "support/Finding.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace lh {

/// What a stage's `translate` works on, once the IR has left MLIR.
struct Translation {
  const Json &arch;
  llvm::Module *llvm;
  bundle::Program &program;
};

/// One value of `translate`, after `llvm`.
struct Translator {
  std::string name;
  std::string extension;
  /// Returns the text that `lh dump` prints, if that is `wanted`.
  std::string (*run)(Translation &, bool wanted);
  /// Takes the user's edit of that text in place of `run`; null if it cannot.
  void (*resume)(Translation &, const fs::path &file) = nullptr;
  /// If set, the translation only adds to the record, and a run does without it where this is
  /// not empty: it says what is missing.
  std::string (*missing)() = nullptr;
};

class Target {
public:
  virtual ~Target() = default;
  virtual std::string name() const = 0;
  virtual std::string defaultArch() const = 0;
  /// An architecture that has a name but no file, or null.
  virtual Json archNamed(const std::string &) const { return {}; }
  /// Fills in what an architecture of the host may leave out.
  virtual void completeArch(Json &) const {}
  /// Once for each process. It also declares the attributes of those passes.
  virtual void registerPasses() const = 0;
  /// Its own transform ops.
  virtual void registerExtensions(mlir::DialectRegistry &) const {}
  /// The outside programs that it calls, for `lh doctor`.
  virtual std::vector<Finding> examineTools() const { return {}; }
  /// Whether a function that launches nothing can be its kernel.
  virtual bool runsHostCode() const { return false; }
  /// In the order in which they must run.
  virtual std::vector<Translator> translators() const = 0;
  /// Empty if the schedule lacks the parameters that the model reads.
  virtual Estimator estimator(const Schedule &schedule, const Json &arch) const = 0;
  /// The {gflops, gb_per_s} that nothing on `arch` can pass.
  virtual Json peak(const Json &arch, const Matmul &workload) const = 0;
  /// The versions of outside programs that a record may depend on.
  virtual Json toolVersions() const = 0;
};

const std::vector<const Target *> &allTargets();
const Target &targetOf(const Schedule &schedule);

} // namespace lh
