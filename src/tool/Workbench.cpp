#include "tool/Workbench.h"

#include "compiler/OutsideTools.h"
#include "passes/Plugins.h"
#include "support/Sha256.h"
#include "worker/Pool.h"

#include <iostream>

namespace lh {

void loadExtensions(const std::vector<std::string> &plugins,
                    const std::vector<std::string> &tools) {
  std::ranges::for_each(plugins, loadPlugin);
  std::ranges::for_each(tools, nameTool);
}

std::vector<std::string> flagsOfExtensions() {
  std::vector<std::string> flags;
  for (const fs::path &plugin : loadedPlugins())
    flags.insert(flags.end(), {"--load-plugin", plugin});
  for (const auto &[name, path] : namedTools())
    flags.insert(flags.end(), {"--tool", cat(name, '=', path.string())});
  return flags;
}

Json describeExtensions() {
  auto describe = [](const fs::path &file) {
    return Json{{"file", file}, {"sha256", sha256(readFile(file))}};
  };
  Json all = Json::object();
  for (const fs::path &plugin : loadedPlugins())
    all["plugins"].push_back(describe(plugin));
  for (const auto &[name, path] : namedTools())
    all["tools"][name] = describe(path);
  return all;
}

/// The worker's side. It waits after each message, so that what it prints stays in order.
static int serveDumps(const CompileJob &job, const DumpRequest &request) {
  Channel parent = Channel::toParent();
  parent.receive();
  parent.send(answerOrError([&]() -> Json {
    try {
      dump(job, request, [&](const Dump &each) {
        parent.send({{"dump", {each.stage, each.extension, each.text, each.moment, each.step}}});
        parent.receive();
      });
    } catch (const CompileError &error) {
      return {{"failure", error.what()}};
    }
    return Json::object();
  }));
  return 0;
}

void dumpApart(const CompileJob &job, const DumpRequest &request, double seconds,
               const std::function<void(const Dump &)> &take) {
  Worker worker([&] { return serveDumps(job, request); });
  for (;;) {
    Reply reply = worker.ask("next", seconds);
    if (reply.kind != Reply::Kind::Answered)
      throw CompileError("the compiler " + reply.failure);
    std::cerr << worker.output();
    rethrowIfError(reply.message);
    if (reply.message.contains("failure"))
      throw CompileError(plainText(reply.message["failure"]));
    const Json &fields = member(reply.message, "dump");
    if (fields.is_null())
      return;
    take({fields[0], fields[1], fields[2], fields[3], fields[4]});
  }
}

std::string hintAtLighthouseFlags(const std::vector<std::string> &words) {
  static const std::map<std::string, std::string> ours = {
      {"--wg-tile", "say --wg-tile-size M N"},
      {"--sg-tile", "say --sg-tile-size M N"},
      {"--k-tile", "say --set params.k_tile=K"},
      {"--load-tile-a", "say --set params.load_a=RxC"},
      {"--load-tile-b", "say --set params.load_b=RxC"},
      {"--prefetch-tile-a", "say --set params.prefetch_a=RxC"},
      {"--prefetch-tile-b", "say --set params.prefetch_b=RxC"},
      {"--prefetch-nb", "say --set params.prefetch=N"},
      {"--nb-prefetch", "say --set params.prefetch=N"},
      {"--prefetch-a-nb", "say --set params.prefetch_depth_a=N"},
      {"--prefetch-b-nb", "say --set params.prefetch_depth_b=N"},
      {"--bias", "say --set 'workload.post_ops=[bias]'"},
      {"--relu", "say --set 'workload.post_ops=[relu]'"},
      {"--transpose-a", "say --set workload.transpose_a=true"},
      {"--transpose-b", "say --set workload.transpose_b=true"},
      {"--no-accumulate-c", "leave it out; --set workload.accumulate=true is the opposite"},
      {"--check-result", "leave it out; every result is checked"},
      {"--nruns", "say --set measure.min_samples=N --set measure.max_samples=N"},
      {"--nwarmup", "leave it out; lh warms up by itself"},
      {"--dump-kernel", "say 'lh dump --stage STAGE'"},
      {"--dump-schedule", "say 'lh dump --schedule-only'"},
      {"--json", "give the parameters in a config, as in 'lh run CONFIG'"}};
  std::string hints;
  for (const std::string &word : words)
    if (auto found = ours.find(word.substr(0, word.find('='))); found != ours.end())
      hints += cat("hint: ", found->first, " is a flag of Lighthouse; here, ", found->second, '\n');
  return hints;
}

} // namespace lh
