#include "tool/Completion.h"

#include "config/Schedule.h"
#include "config/Shipped.h"
#include "config/ShippedTargets.h"
#include "config/WorkloadKeys.h"

namespace lh {

std::string completionScript(const std::string &shell) {
  const std::vector<std::string> scripts = {
      R"sh(_lh() {
  mapfile -t COMPREPLY < <(lh completion --words "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  [[ $COMP_CWORD == 1 ]] || mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o filenames -F _lh lh
)sh",
      R"sh(#compdef lh
_lh() {
  compadd -- ${(f)"$(lh completion --words "${(@)words[2,CURRENT]}" 2>/dev/null)"}
  (( CURRENT == 2 )) || _files
}
if [[ $funcstack[1] == _lh ]]; then _lh; else compdef _lh lh; fi
)sh",
      "complete -c lh -a '(lh completion --words (commandline -opc)[2..] (commandline -ct | string "
      "collect -a))'\n"};
  return scripts[scalarNode(shell, {"SHELL"}).asChoice("shell", {"bash", "zsh", "fish"})];
}

/// Of every shipped schedule.
static std::vector<std::string> stageNames() {
  std::set<std::string> names;
  for (const std::string &name : mainSchedules())
    for (const std::string &stage : Schedule(scalarNode(name, {})).stageNames())
      names.insert(stage);
  return {names.begin(), names.end()};
}

/// What `--set` can name: the workload's keys, and the parameters of every shipped schedule.
static std::vector<std::string> keyPaths() {
  std::set<std::string> paths;
  for (const std::string &name : mainSchedules()) {
    Schedule schedule(scalarNode(name, {}));
    for (const Parameter &parameter : schedule.parameters)
      paths.insert("params." + parameter.name);
  }
  for (const std::string &key : WorkloadChoice().keys())
    paths.insert("workload." + key);
  return {paths.begin(), paths.end()};
}

static std::vector<std::string> flagsOf(const CLI::App &command) {
  std::vector<std::string> flags;
  for (const CLI::Option *option : command.get_options())
    for (const std::string &name : option->get_lnames())
      flags.push_back("--" + name);
  return flags;
}

static std::vector<std::string> candidatesOf(const CLI::App &app,
                                             const std::vector<std::string> &words) {
  std::vector<std::string> commandNames;
  const CLI::App *command = nullptr;
  for (const CLI::App *each : app.get_subcommands({})) {
    commandNames.push_back(each->get_name());
    if (each->get_name() == words.front())
      command = each;
  }
  if (words.size() == 1)
    return commandNames;
  if (!command)
    return {};
  if (words.back().starts_with('-'))
    return flagsOf(*command);
  const std::string &before = words.end()[-2];
  if (before == "--stage" || before == "--from-stage")
    return stageNames();
  if (before == "--set")
    return keyPaths();
  if (before == "--device")
    return {"auto", "gpu", "sim", "cpu"};
  if (before == "--schedule")
    return mainSchedules();
  if (before.starts_with('-'))
    return {};
  if (command->get_option_no_throw("CONFIG"))
    return shippedNames("config");
  if (command->get_option_no_throw("WORKLOAD"))
    return shippedNames("workload");
  return {};
}

std::vector<std::string> completionsOf(const CLI::App &app, const std::vector<std::string> &words) {
  std::vector<std::string> all = candidatesOf(app, words);
  std::erase_if(all, [&](const std::string &each) { return !each.starts_with(words.back()); });
  return all;
}

} // namespace lh
