#include "exec/BaselineProcess.h"

#include "exec/DeviceProcess.h"
#include "runtime/cpu/Team.h"
#include "runtime/vendors/Vendor.h"

#include <cmath>
#include <cstring>
#include <fstream>

namespace lh {

BaselineProcess::BaselineProcess(std::string name, std::string command, std::string target,
                                 std::string uuid)
    : name(std::move(name)), command(std::move(command)), target(std::move(target)),
      uuid(std::move(uuid)) {}

Json BaselineProcess::ask(const Json &request) {
  if (!worker)
    throw Refusal("it has failed before");
  worker->freeze(false);
  Reply reply = worker->ask(request, timeoutSeconds);
  worker->freeze(target == "cpu");
  if (reply.kind != Reply::Kind::Answered || !reply.message.is_object()) {
    worker.reset();
    throw Refusal(
        reply.kind != Reply::Kind::Answered
            ? "it " + reply.failure
            : cat("it answered with no JSON object: ", plainText(reply.message).substr(0, 200)));
  }
  if (reply.message.contains("error"))
    throw Refusal(plainText(reply.message["error"]));
  return reply.message;
}

std::string BaselineProcess::start(int64_t wanted) {
  if (worker && threads == wanted)
    return version;
  threads = wanted;
  {
    cpu::CoreLimit sameCoresAsOurs(threads);
    worker = command.empty()
                 ? std::make_unique<Worker>(
                       std::vector<std::string>{execProgramPath(), std::string(baselineFlag), name},
                       vendors::folderOf(name))
                 : std::make_unique<Worker>(std::vector<std::string>{"/bin/sh", "-c", command},
                                            fs::path());
  }
  try {
    Json answer = ask({{"request", "start"},
                       {"version", 1},
                       {"target", target},
                       {"threads", threads},
                       {"uuid", uuid}});
    version = plainText(answer.value("version", Json("unknown")));
    return version;
  } catch (const Refusal &refusal) {
    bool explained = worker && command.empty();
    worker.reset();
    throw Error(ExitCode::Missing,
                explained ? refusal.what()
                          : cat("baseline '", name, "' does not start: ", refusal.what()));
  }
}

void BaselineProcess::load(const Workload &workload, const Tensors &inputs, uint64_t copies,
                           Tensor *output) {
  auto describe = [](const TensorSpec &spec) {
    return Json{{"dtype", nameOf(spec.type)}, {"shape", spec.shape}};
  };
  TemporaryFolder folder;
  Json request = {{"request", "load"},
                  {"workload", toJson(workload)},
                  {"copies", copies},
                  {"output", nullptr},
                  {"inputs", Json::object()}};
  request["tensors"]["out"] = describe(workload.outputs().front());
  for (size_t i = 0; const TensorSpec &spec : workload.inputs()) {
    fs::path path = folder.path / cat("input", i);
    const std::vector<std::byte> &bytes = inputs[i++].bytes;
    if (!std::ofstream(path, std::ios::binary)
             .write(reinterpret_cast<const char *>(bytes.data()), std::ssize(bytes))
             .flush())
      throw Refusal(cat("its inputs cannot be written to ", folder.path.string(), "; set TMPDIR"));
    request["inputs"][spec.name] = path;
    request["tensors"][spec.name] = describe(spec);
  }
  if (output)
    request["output"] = folder.path / "out";
  ask(request);
  if (!output)
    return;
  if (std::error_code ignored; fs::file_size(folder.path / "out", ignored) != output->bytes.size())
    throw Refusal(cat("it did not write an output of ", output->bytes.size(), " bytes"));
  std::memcpy(output->bytes.data(), readFile(folder.path / "out", UINT64_MAX).data(),
              output->bytes.size());
}

void BaselineProcess::compute(const Workload &workload, const Tensors &inputs, Tensor &output) {
  load(workload, inputs, 1, &output);
}

void BaselineProcess::loadForTiming(const Workload &workload, const Tensors &inputs,
                                    uint64_t copies) {
  load(workload, inputs, copies, nullptr);
}

double BaselineProcess::time(size_t leadIn, size_t calls) {
  Json ms = member(ask({{"request", "time"}, {"warm_up", leadIn}, {"calls", calls}}), "time_ms");
  if (!ms.is_number() || !std::isfinite(ms.get<double>()) || ms <= 0)
    throw Refusal(cat("its time_ms is ", ms, ", and must be a number above 0"));
  return ms;
}

} // namespace lh
