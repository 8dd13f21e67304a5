#include "exec/DeviceProcess.h"

#include "runtime/Backend.h"
#include "worker/Interrupt.h"
#include "worker/Pool.h"

#include <fcntl.h>
#include <iostream>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace lh {

constexpr double secondsToOpen = 120;

fs::path execProgramPath() { return programPath().parent_path() / "lh-exec"; }

static std::unique_ptr<Worker> startWorker() {
  return std::make_unique<Worker>(
      std::vector<std::string>{execProgramPath(), std::string(serveFlag)});
}

/// For a request without which nothing can go on.
static Json insist(Worker &worker, const Json &request) {
  Reply reply = worker.ask(request, secondsToOpen);
  if (reply.kind != Reply::Kind::Answered)
    throw Error(ExitCode::Missing, "the process that opens the device " + reply.failure);
  rethrowIfError(reply.message);
  if (reply.message.contains("failure"))
    throw Error(ExitCode::Missing,
                cat("the device does not open: ", plainText(reply.message["failure"]),
                    "; 'lh doctor' may say why"));
  return reply.message;
}

Json listGpusApart(const std::string &target) {
  return insist(*startWorker(), {{"list", target}})["gpus"];
}

std::string DeviceProcess::open(const std::string &device) {
  worker = startWorker();
  Json answer = insist(*worker, {{"open", device}, {"target", target}});
  if (answer.contains("absent"))
    return answer["absent"];
  if (!deviceInfo.is_null() && answer["device"]["uuid"] != deviceInfo["uuid"])
    return "another device has taken its number";
  deviceInfo = answer["device"];
  openBaselines();
  return "";
}

DeviceProcess::DeviceProcess(std::string target, const std::string &device, const Place &place,
                             MeasureOptions measure, TensorFolders tensors)
    : target(std::move(target)), measure(measure), tensors(std::move(tensors)) {
  std::error_code ignored;
  for (const fs::path &file : fs::directory_iterator(this->tensors.load, ignored))
    if (file.extension() == ".npy")
      addInput(file);
  DeviceChoice choice(device, place);
  std::string absence = open(device);
  const Backend &backend = backendOf(this->target);
  if (!absence.empty() && choice.kind == DeviceChoice::Kind::Auto && backend.has("sim")) {
    std::cerr << "note: this machine has no " << backend.title()
              << " GPU that can run the kernel; the simulator checks it, and gives no time\n";
    absence = open("sim");
  }
  if (!absence.empty())
    throw Error(ExitCode::Missing, absence);
}

void DeviceProcess::openBaselines() {
  if (!baselines.empty() && !isSimulated())
    deviceInfo["baselines"] = insist(*worker, {{"baselines", baselines}})["versions"];
}

void DeviceProcess::useBaselines(const std::vector<std::string> &names,
                                 const std::vector<std::string> &baselineCommands) {
  for (const std::string &name : names)
    baselines[name] = "";
  for (const std::string &assignment : baselineCommands) {
    size_t equals = assignment.find('=');
    std::string name = assignment.substr(0, equals);
    if (equals == std::string::npos || name.empty() || equals + 1 == assignment.size() ||
        baselines.contains(name))
      badInput({"--baseline"}, "expected NAME=COMMAND with a name of its own, and found '",
               assignment, "'");
    baselines[name] = assignment.substr(equals + 1);
  }
  if (!baselines.empty() && isSimulated())
    std::cerr << "note: the simulator gives no time, so the baselines are left out\n";
  openBaselines();
}

/// Keeps every other lh on this machine, whoever runs it, off the device.
static Descriptor lockDevice(const Json &device) {
  std::string path = cat("/tmp/lh-device-", plainText(device["uuid"]), ".lock");
  // O_CREAT is refused on another user's file in /tmp.
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!file) {
    file = Descriptor(::open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644));
    if (file)
      fchmod(file.get(), 0644);
  }
  constexpr int tickUs = 5000, ticksUntilNote = 2000;
  for (int ticks = 0; file && flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       usleep(tickUs)) {
    throwIfInterrupted();
    if (++ticks == ticksUntilNote)
      std::cerr << "note: waiting for another lh to finish a point on this device\n";
  }
  return file;
}

std::vector<Record> DeviceProcess::run(std::span<const bundle::Point> points) {
  Json request = {
      {"measure", toJson(measure)}, {"load_tensors", tensors.load}, {"save_tensors", tensors.save}};
  for (const bundle::Point &point : points)
    request["points"].push_back(
        {{"description", toJson(point.description)}, {"program", toMessage(point.program)}});
  // Never `auto` again: a card that has gone must not turn into the simulator.
  if (std::string absence = worker ? "" : open(deviceInfo["selector"]); !absence.empty())
    throw Error(ExitCode::Missing, "the device is gone: " + absence);

  Descriptor lock = isSimulated() ? Descriptor() : lockDevice(deviceInfo);
  Reply reply = worker->ask(request, measure.timeoutSeconds * static_cast<double>(points.size()));
  rethrowIfError(reply.message);
  std::vector<Record> records;
  for (const Json &record : member(reply.message, "records"))
    records.push_back(recordFromJson(record));
  if (records.size() == 1) {
    Spent &spent = records.front().spent;
    spent.otherMs = std::max(0.0, reply.ms - spent.checkMs - spent.timingMs);
  }
  if (!records.empty())
    return records;

  std::string reason = "the process that ran it " + reply.failure;
  if (reply.kind == Reply::Kind::Answered)
    reason = trim(cat(worker->output(), plainText(reply.message["failure"])));
  worker.reset();
  for (const bundle::Point &point : points)
    records.push_back(
        {.point = point.description,
         .status = reply.kind == Reply::Kind::TimedOut ? Status::Timeout : Status::Crashed,
         .reason = replaceAll(reason, "\n", "\n  "),
         .kernel = point.program.kernel});
  return records;
}

} // namespace lh
