#include "config/Arch.h"
#include "runtime/Backend.h"
#include "sim/Report.h"
#include "support/Files.h"
#include "tool/Commands.h"

#include <csignal>
#include <cstring>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace lh {

/// Puts every simulator in its driver's place. One of them poses as the card `name`.
static void substituteSimulators(const std::string &name, const fs::path &folder) {
  Json named = loadArch(scalarNode(name, {"--arch"}));
  bool isSimulated = false;
  std::vector<std::string> titles;
  for (const Backend *backend : allBackends()) {
    if (backend->simulator().empty())
      continue;
    if (!fs::exists(backend->simulator()))
      throw Error(ExitCode::Missing, cat("the simulator is not at ", backend->simulator().string(),
                                         "; it comes with lh, so install or build that again"));
    bool poses = member(named, "target") == backend->target();
    isSimulated |= poses;
    titles.push_back(backend->title());
    for (const auto &[variable, value] :
         backend->substituteSimulator(poses ? named : Json(), folder))
      setenv(variable.c_str(), value.c_str(), 1);
  }
  if (!isSimulated)
    badInput({"--arch"}, "'", name, "' is no ", join(titles, " or "),
             " architecture, and only those are simulated");
}

/// Returns its exit code, as a shell gives it.
static int runToItsEnd(std::vector<std::string> words) {
  std::vector<char *> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string &word : words)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  static pid_t child;
  if (int error = posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ))
    throw Error(ExitCode::BadInput, cat("cannot run '", words[0], "': ", std::strerror(error)));
  // The terminal interrupts the program itself, and what it has found until then is still told.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, [](int number) { kill(child, number); });
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR)
    continue;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/// The findings, and each kernel's counters summed over its launches.
static Json gatherSimulatorReport(const fs::path &file) {
  Json findings = Json::array(), kernels = Json::object();
  for (const std::string &line : split(readFile(file), '\n')) {
    Json entry = Json::parse(line, nullptr, false);
    if (entry.contains("finding"))
      findings.push_back(entry["finding"]);
    if (!entry.contains("counters"))
      continue;
    Json &sums = kernels.emplace(entry["kernel"].get<std::string>(), Json::object()).first.value();
    for (const auto &counter : entry["counters"].items())
      sums[counter.key()] =
          sums.value(counter.key(), uint64_t{0}) + counter.value().get<uint64_t>();
  }
  return {{"version", 1}, {"findings", findings}, {"kernels", kernels}};
}

static void printCounters(const Json &kernels) {
  if (kernels.empty())
    std::cerr << "note: the program launched no kernel on the simulator\n";
  for (const auto &kernel : kernels.items()) {
    std::vector<std::vector<std::string>> rows;
    for (const auto &counter : kernel.value().items())
      rows.push_back({"  " + replaceAll(counter.key(), "_", " "), counter.value().dump()});
    std::cerr << "kernel '" << kernel.key() << "', counted on the simulator:\n"
              << formatTable(rows);
  }
}

ExitCode simCommand(const SimOptions &options, const std::vector<std::string> &command) {
  if (command.empty())
    throw Error(ExitCode::BadInput, "name the program after '--', as in: lh sim -- ./program");
  if (!options.output.empty())
    requireWritable(options.output);
  TemporaryFolder folder;
  fs::path file = fs::absolute(folder.path / "report");
  writeFile(file, "");
  substituteSimulators(options.arch, file.parent_path());
  setenv(sim::reportVariable, file.c_str(), 1);
  setenv(sim::tolerateVariable, options.tolerate ? "1" : "0", 1);
  setenv(sim::countersVariable, options.counters || !options.output.empty() ? "1" : "0", 1);

  int code = runToItsEnd(command);
  Json report = gatherSimulatorReport(file);
  if (options.counters)
    printCounters(report["kernels"]);
  if (!options.output.empty())
    writeFile(options.output, report.dump(2) + '\n');
  auto faults = std::ranges::count_if(
      report["findings"], [](const Json &finding) { return finding["severity"] == "error"; });
  if (faults == 0)
    return static_cast<ExitCode>(code);
  std::cerr << "error: the simulator found " << faults << (faults == 1 ? " fault\n" : " faults\n");
  return ExitCode::Failed;
}

} // namespace lh
