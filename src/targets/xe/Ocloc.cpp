#include "targets/xe/Ocloc.h"

#include "support/Zebin.h"
#include "targets/xe/IsaStatistics.h"
#include "worker/Worker.h"

namespace lh::xe {

/// Older ones print "Build succeeded", and leave the block builtins unresolved.
constexpr int oldestYear = 25;
/// The worker's own limit comes first.
constexpr double patienceSeconds = 3600;

static Ocloc search() {
  std::vector<fs::path> candidates = {cacheFolder() / "tools/ocloc/bin/ocloc",
                                      findProgram("ocloc")};
  std::string problem = "Intel's offline compiler, ocloc, was not found";
  if (std::string named = environment("LH_OCLOC"); !named.empty()) {
    candidates = {named};
    problem += cat(" at LH_OCLOC=", named);
  }
  for (const fs::path &path : candidates) {
    if (std::error_code ignored; !fs::exists(path, ignored))
      continue;
    ProgramOutput output = runProgram({path, "--version"}, 30);
    std::string version = output.succeeded ? trim(output.text) : "";
    if (std::strtol(version.c_str(), nullptr, 10) >= oldestYear)
      return {path, version};
    problem = cat(path.string(), " is older than version ", oldestYear,
                  " or does not run, and cannot build 2D block accesses");
  }
  return {.missing = problem + "; 'lh-fetch ocloc' gets a current one, and LH_OCLOC names another"};
}

const Ocloc &Ocloc::find() {
  static const Ocloc ocloc = search();
  return ocloc;
}

static void runOcloc(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), Ocloc::find().path);
  if (ProgramOutput output = runProgram(arguments, patienceSeconds); !output.succeeded)
    throw CompileError(output.text);
}

static void requireResolved(const fs::path &dump) {
  if (!fs::exists(dump / ".symtab"))
    return;
  // The listing leaves names out, but the binary's string table has any function that it calls.
  for (const auto &file : fs::directory_iterator(dump))
    if (file.path().extension() == ".asm")
      for (const std::string &line : split(readFile(file), '\n'))
        if (line.find(" call ") != std::string::npos || line.find(" calla ") != std::string::npos)
          throw CompileError("ocloc left a call in the kernel, of a builtin that it does not have");
}

/// Adds the file's figures to the program's, and returns its listings.
static std::string buildFile(bundle::Program &program, const std::string &file,
                             const std::string &device) {
  std::vector<bundle::Launch> launches = program.launches;
  std::erase_if(launches, [&](const bundle::Launch &launch) { return launch.file != file; });
  TemporaryFolder folder;
  fs::path input = folder.path / "kernels.spv", dump = folder.path / "dump";
  writeFile(input, program.files.at(file));
  runOcloc({"compile", "-spirv_input", "-file", input, "-device", device, "-options",
            launches.empty() ? "" : launches.front().buildFlags, "-out_dir", folder.path, "-output",
            "kernels", "-output_no_suffix"});
  runOcloc({"disasm", "-file", folder.path / "kernels.bin", "-device", device, "-dump", dump});
  requireResolved(dump);

  Json &figures = program.kernel, resources = resourcesOf(readFile(dump / ".ze_info"));
  for (const auto &[name, value] : resources.items())
    figures[name] = std::max(member(figures, name), value);
  figures.emplace("main_loop", nullptr);
  std::string listings;
  for (const bundle::Launch &launch : launches) {
    std::string listing = readFile(dump / cat(".text.", launch.entry, ".asm"));
    listings += cat("// kernel ", launch.entry, '\n', listing);
    if (figures["main_loop"].is_null())
      figures["main_loop"] = mainLoopOf(listing);
  }
  figures["isa_for"] = device;
  figures.emplace("isa_sha256", hashOfKernelCode(readFile(folder.path / "kernels.bin")));
  return listings;
}

static std::string translateToIsa(Translation &translation, bool) {
  std::string listings;
  for (const auto &[file, code] : translation.program.files)
    listings +=
        buildFile(translation.program, file, plainText(member(translation.arch, "ocloc_device")));
  return listings;
}

Translator isaTranslator() {
  return {"isa", "asm", translateToIsa, nullptr, [] { return Ocloc::find().missing; }};
}

} // namespace lh::xe
