#include "compiler/Compiler.h"
#include "compiler/UkernelKeys.h"
#include "config/Ukernels.h"
#include "config/WorkloadSlots.h"
#include "payload/Payload.h"
#include "tool/Commands.h"
#include "tool/Completion.h"
#include "tool/Program.h"
#include "tool/Workbench.h"

using namespace lh;

namespace {

class CommandLine {
public:
  CommandLine() {
    app.set_version_flag("--version", cat("lh " LH_VERSION ", MLIR ", mlirVersion()));
    app.add_flag_callback(
        "--prefix",
        [] {
          std::cout << dataFolder().parent_path().parent_path().string() << '\n';
          throw CLI::Success();
        },
        "Print the folder that lh is installed in");
    app.footer("Example: lh run --set schedule=cpu --sizes 256 256 256\n"
               "'lh COMMAND --help' lists a command's flags.\n"
               "The manual begins at $(lh --prefix)/share/doc/lh/docs/README.md.");
    app.require_subcommand(1);
    app.failure_message([](const CLI::App *command, const CLI::Error &error) {
      return CLI::FailureMessage::simple(command, error) +
             hintAtLighthouseFlags(command->remaining(true));
    });
    addRun();
    addDump();
    addBisect();
    addPlanAndPack();
    addResultCommands();
    addPayloadCommands();
    addSim();
    addSetUpCommands();
    add("opt", "Run mlir-opt with the passes of lh added", "lh opt payload.mlir --canonicalize",
        {});
    add("doctor", "Say what was found on this machine, what is missing, and how to get it",
        "lh doctor", doctorCommand);
    add("devices", "List the devices that --device can name", "lh devices", [this] {
      return devicesCommand(json);
    }).add_flag("--json", json, "Print JSON");
  }

  int main(int argc, char **argv) {
    // What follows `--` is for sbatch, or is the command to simulate.
    char **end = std::find(argv, argv + argc, std::string_view("--"));
    passedOn.assign(std::min(end + 1, argv + argc), argv + argc);
    return runProgramMain(app, static_cast<int>(end - argv), argv, [&] {
      run.sbatchOptions.insert(run.sbatchOptions.end(), passedOn.begin(), passedOn.end());
      loadExtensions(plugins, tools);
      return actions.at(app.get_subcommands().front())();
    });
  }

  void complete(const std::vector<std::string> &words) const {
    for (const std::string &each : completionsOf(app, words))
      std::cout << each << '\n';
  }

  /// Empty if `word` is a command or a flag.
  std::string complaintAbout(const std::string &word) const {
    std::vector<std::string> names;
    for (const CLI::App *command : app.get_subcommands({}))
      names.push_back(command->get_name());
    return word.starts_with('-') || std::ranges::count(names, word)
               ? ""
               : cat("unknown command '", word, "'; ", suggest(word, names));
  }

private:
  CLI::App &add(const std::string &name, const std::string &summary, const std::string &example,
                std::function<ExitCode()> action) {
    CLI::App *command = app.add_subcommand(name, summary)->footer("Example: " + example);
    actions[command] = std::move(action);
    return *command;
  }

  /// Takes exactly `count` words, so that a CONFIG may follow; given again, the last one counts.
  static void addWords(CLI::App &command, const std::string &flag, std::vector<std::string> &words,
                       int count, const std::string &names, const std::string &help) {
    command.add_option(flag, words, help)
        ->expected(count)
        ->allow_extra_args(false)
        ->option_text(names)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  void addConfigOptions(CLI::App &command) {
    command.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    command
        .add_option("CONFIG", config.config,
                    "A file, or the name of a shipped config; by default xegpu_matmul")
        ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
    command
        .add_option("--set", config.sets,
                    "Set a key of the config, as in params.k_tile=16; the value null removes it")
        ->allow_extra_args(false)
        ->option_text("PATH=YAML")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    addWords(command, "--sizes", config.sizes, 3, "M N K", "Set the workload's sizes");
    addWords(command, "--wg-tile-size", config.workgroupTile, 2, "M N",
             "Set the parameter wg_tile");
    addWords(command, "--sg-tile-size", config.subgroupTile, 2, "M N", "Set the parameter sg_tile");
    command.add_option("--device", config.device, "Where to run: auto, gpu, gpu:N, sim or cpu");
    command.add_option("--case", config.onlyCase, "Take only the case of this name");
    addPluginOption(command);
    command.add_option("--tool", tools, "Name the program for the steps that say 'tool: NAME'")
        ->allow_extra_args(false)
        ->option_text("NAME=PATH")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void addPluginOption(CLI::App &command) {
    command.add_option("--load-plugin", plugins, "Add the passes and dialects of an MLIR plugin")
        ->allow_extra_args(false)
        ->option_text("FILE.so")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void addCompileOptions(CLI::App &command) {
    addConfigOptions(command);
    command.add_option("--point", run.point, "Take only the point whose id begins like this");
    command
        .add_option("--shard", run.shard, "Take every Nth point, beginning with number I, from 0")
        ->option_text("I/N");
    addWords(command, "--from-stage", run.fromStage, 2, "STAGE FILE",
             "Compile from FILE, which is an edited dump of that stage");
    command
        .add_option("--kernel", config.kernel,
                    "The kernel that the dump is of; by default the heaviest")
        ->needs("--from-stage");
    command
        .add_option("-j,--jobs", run.jobs,
                    "How many points to compile at once; by default one for each core")
        ->check(CLI::Range(1, 4096));
  }

  void addRun() {
    CLI::App &command = add("run", "Compile, check and time every point",
                            "lh run --sizes 1024 1024 1024 -o results.json",
                            [this] { return runCommand(config, run); });
    addCompileOptions(command);
    command.add_option("-o,--output", run.output,
                       "The results file; by default a new one under results/");
    command.add_option("--load-tensors", run.tensors.load,
                       "Read each input from NAME.npy in this folder");
    command.add_option("--save-tensors", run.tensors.save,
                       "Write the inputs, the output and the expected output to this folder");
    command
        .add_option("--baseline,--contestant", run.baselineCommands,
                    "Check and time this program beside each kernel")
        ->allow_extra_args(false)
        ->option_text("NAME=COMMAND")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    command.add_flag("--fresh", run.fresh, "Measure every point again, even if the journal has it");
    command.add_option("--cache-dir", run.cacheDir,
                       "The journal's folder; by default ~/.cache/lh/journal");
    command
        .add_option("--finalists", run.finalists,
                    "Only time the fastest points of these results again, and name the winners")
        ->excludes("--point", "--shard", "--from-stage");
    command
        .add_option("--slurm", run.slurmShards,
                    "Submit this many shards as a Slurm job array; what follows -- goes to sbatch")
        ->check(CLI::Range(1, 100'000))
        ->excludes("--point", "--shard", "--from-stage", "--save-tensors", "--finalists");
    command
        .add_option("--sbatch", run.sbatchOptions, "One option for sbatch, as in --sbatch=--gpus=1")
        ->allow_extra_args(false)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void addDump() {
    CLI::App &command =
        add("dump", "Print the IR after a stage", "lh dump --stage xegpu-wg --with-schedule",
            [this] { return dumpCommand(config, dump); });
    addConfigOptions(command);
    command.add_option("--stage", dump.stage, "The stage's name; --list shows them");
    command.add_option("--point", dump.point,
                       "Take the point with this id; by default the first legal one");
    command.add_option("--kernel", config.kernel,
                       "The number of the kernel, from 0; by default the heaviest");
    command.add_flag("--with-schedule", dump.withSchedule,
                     "Also print the transform sequences up to that stage");
    command.add_flag("--schedule-only", dump.scheduleOnly, "Print only the transform sequences");
    command.add_flag("--list", dump.list, "List the stages");
    command.add_flag("--explain", dump.explain, "List the stages, and say what each does");
    command.add_flag("--diff", dump.diff, "Print only what the stage changed")
        ->excludes("--schedule-only", "--with-schedule");
    command
        .add_flag("--each-pass", dump.eachPass,
                  "Print the IR after every step, of one stage or of all")
        ->excludes("--schedule-only");
    command.add_option("--all", dump.allFolder, "Write every stage into this folder")
        ->excludes("--stage", "--schedule-only");
  }

  void addBisect() {
    CLI::App &command =
        add("bisect", "Name the first stage at fault in a point that is wrong or does not compile",
            "lh bisect --set schedule=mine.yaml --sizes 64 64 64",
            [this] { return bisectCommand(config, bisect); });
    addConfigOptions(command);
    command
        .add_option("--good", bisect.good,
                    "A schedule that passes; by default the one that is extended")
        ->option_text("SCHEDULE");
    command.add_option("--point", bisect.point,
                       "Take the point with this id; by default the first that fails");
    command.add_option("--load-tensors", bisect.tensors.load,
                       "Read each input from NAME.npy in this folder");
    command.add_option("-o,--output", bisect.output,
                       "The folder for the reproducer; by default bisect");
  }

  void addPlanAndPack() {
    CLI::App &plan =
        add("plan", "Count the grid and estimate its points, without compiling",
            "lh plan xegpu_sweep --top 5", [this] { return planCommand(config, top, json); });
    addConfigOptions(plan);
    plan.add_option("--top", top, "How many of the best estimates to show; by default 20")
        ->check(CLI::Range(0, 100'000'000));
    plan.add_flag("--json", json, "Print JSON in the shape of results");

    CLI::App &pack =
        add("pack", "Compile to a bundle for lh-exec, C or Python; needs no device",
            "lh pack xegpu_llm -o bundle", [this] { return packCommand(config, run); });
    addCompileOptions(pack);
    pack.add_option("-o,--output", run.output, "The bundle's folder")->required();
    pack.add_option("--depfile", run.depfile, "Write a Make rule with the files that were read");
    pack.add_option("--best", run.best,
                    "Make one kernel with a dynamic m out of the winners in these results")
        ->option_text("RESULTS")
        ->excludes("CONFIG", "--point", "--shard", "--from-stage", "--case");
  }

  void addResultCommands() {
    CLI::App &compare =
        add("compare", "Compare two results files; exits 1 on a regression",
            "lh compare old.json new.json --threshold 3", [this] {
              return compareCommand(files[0], files[1], exported.best, threshold, metric);
            });
    compare
        .add_option("FILES", files,
                    "The earlier results (A) and the later ones (B); with --metric, also bundles")
        ->expected(2)
        ->required();
    compare.add_flag("--best", exported.best, "Compare the winners, and not each point");
    compare.add_option("--threshold", threshold,
                       "The slowdown that fails, in percent; by default 5, or 0 for a metric");
    compare.add_option("--metric", metric,
                       "Compare this in place of the time: " + join(metricNames()));

    CLI::App &merge = add("merge", "Join results files, such as the shards of a sweep",
                          "lh merge shard-*.json -o all.json",
                          [this] { return mergeCommand(files, run.output); });
    CLI::App &report =
        add("report", "Make one HTML page of results", "lh report results.json -o report.html",
            [this] { return reportCommand(files, run.output); });
    for (CLI::App *command : {&merge, &report}) {
      command->add_option("RESULTS", files, "Results files")->required();
      command->add_option("-o,--output", run.output, "The file to write")->required();
    }

    CLI::App &command = add("export", "Turn results into a config or a table",
                            "lh export --best results.json -o tuned.yaml",
                            [this] { return exportCommand(exported); });
    command.add_option("RESULTS", exported.input, "A results file")->required();
    command.add_flag("--best", exported.best,
                     "Write a config with each problem's winning parameters");
    command.add_flag("--csv", exported.csv, "Write a CSV file with a row for each point");
    command.add_flag("--t4", exported.t4, "Write the T4 format for autotuning results");
    command.add_option("-o,--output", exported.output,
                       "The file to write; by default standard output");
  }

  void addPayloadCommands() {
    CLI::App &command = add("gen", "Print a workload as MLIR; also installed as mlir-gen",
                            "lh gen --sizes 64 4096 4096 --dynamic m --post-ops bias,relu",
                            [this] { return genCommand(gen); });
    command.add_option("WORKLOAD", gen.workload,
                       "A workload file, or a shipped one's name; by default matmul");
    addWords(command, "--sizes", gen.sizes, 3, "M N K", "Set the workload's sizes");
    for (auto [key, example] : {std::pair{"dtypes", "f16,f32"},
                                {"batch", "8"},
                                {"post_ops", "bias,relu"},
                                {"dynamic", "m,k"},
                                {"layers", "1024,4096,1024"}})
      command.add_option("--" + replaceAll(key, "_", "-"), gen.keys[key],
                         cat("Set that key of the workload; for example ", example));
    for (const char *key : {"transpose_a", "transpose_b", "accumulate"})
      command.add_flag_callback(
          "--" + replaceAll(key, "_", "-"), [this, key] { gen.keys[key] = "true"; },
          cat("Set the workload's key ", key));
    command.add_option("--set", gen.sets, "Set any key of the workload")
        ->allow_extra_args(false)
        ->option_text("KEY=YAML");
    command.add_flag("--generic", gen.generic, "Print linalg.generic in place of named ops");
    command.add_option("-o,--output", gen.output, "The file to write; with --tests, the folder");
    command.add_flag("--tests", gen.tests, "Write a config of end-to-end tests for each target");
    command.add_option("--schedule", gen.schedules, "Write only the tests of this schedule")
        ->needs("--tests");
    command.add_option("--count", gen.count, "Keep only this many cases in each config")
        ->needs("--tests")
        ->check(CLI::NonNegativeNumber);
    command.add_option("--seed", gen.seed, "The seed that chooses those cases")->needs("--tests");

    CLI::App &inspect = add(
        "inspect", "List a payload's tensors, and the kernels that it is cut into",
        "lh inspect dispatch.mlir --json", [this] { return inspectCommand(file, gen.sets, json); });
    inspect.add_option("FILE", file, "An MLIR file, a workload file, or a shipped workload's name")
        ->required();
    inspect.add_option("--set", gen.sets, "Set a key of the workload, such as entry")
        ->allow_extra_args(false)
        ->option_text("KEY=YAML");
    addPluginOption(inspect);
    inspect.add_flag("--json", json, "Print JSON");
  }

  void addSim() {
    CLI::App &command =
        add("sim", "Run the Level Zero or HIP program after -- on a simulator, and find its faults",
            "lh sim --counters -- ./program input.bin",
            [this] { return simCommand(simulation, passedOn); });
    command.add_option("--arch", simulation.arch,
                       "The card to simulate; by default b580, or either AMD chip");
    command.add_flag("--tolerate", simulation.tolerate,
                     "Only warn of breaches that hardware is known to tolerate");
    command.add_flag("--counters", simulation.counters,
                     "Print each kernel's bytes moved, DPAS, barriers and bank conflicts");
    command.add_option("-o,--output", simulation.output,
                       "Write the findings and the counters to this JSON file");
  }

  void addSetUpCommands() {
    CLI::App &init = add("init", "Start a sweep file", "lh init sweep.yaml --schedule cpu", [this] {
      return initCommand(file.empty() ? "sweep.yaml" : file, schedule);
    });
    init.add_option("FILE", file, "The file to make; by default sweep.yaml");
    init.add_option("--schedule", schedule, "A target's schedule, such as cpu; by default xegpu");

    add("completion", "Print a shell's completion script", "source <(lh completion bash)",
        [this] {
          std::cout << completionScript(shell);
          return ExitCode::Ok;
        })
        .add_option("SHELL", shell, "bash, zsh or fish")
        ->required();
  }

  CLI::App app{"Runs kernels made with MLIR, from YAML.", "lh"};
  std::map<const CLI::App *, std::function<ExitCode()>> actions;
  ConfigOptions config;
  RunOptions run;
  DumpOptions dump;
  BisectOptions bisect;
  ExportOptions exported;
  GenOptions gen;
  SimOptions simulation;
  std::vector<std::string> files, passedOn, plugins, tools;
  std::string file, schedule = "xegpu", shell;
  std::string threshold, metric;
  uint64_t top = 20;
  bool json = false;
};

} // namespace

int main(int argc, char **argv) {
  cutWorkload = payload::cutOf;
  readUkernelKeys = parseUkernelKeys;
  std::string gen = "gen";
  std::vector<char *> words(argv, argv + argc);
  if (argc > 0 && fs::path(argv[0]).filename() == "mlir-gen") {
    words.insert(words.begin() + 1, gen.data());
    return CommandLine().main(argc + 1, words.data());
  }
  // These words are unfinished, and not to be parsed.
  if (argc > 3 && argv[1] == std::string_view("completion") &&
      argv[2] == std::string_view("--words")) {
    CommandLine().complete({argv + 3, argv + argc});
    return 0;
  }
  if (argc > 1 && argv[1] == std::string_view("opt"))
    return runOpt(argc - 1, argv + 1);
  CommandLine commandLine;
  if (std::string complaint = argc > 1 ? commandLine.complaintAbout(argv[1]) : "";
      !complaint.empty()) {
    std::cerr << "error: " << complaint << '\n';
    return static_cast<int>(ExitCode::BadInput);
  }
  return commandLine.main(argc, argv);
}
