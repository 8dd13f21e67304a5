#include "exec/Server.h"

#include "exec/Baselines.h"
#include "exec/Roofline.h"
#include "measure/FurtherRuns.h"
#include "measure/Inputs.h"
#include "measure/KernelTimes.h"
#include "measure/Npy.h"
#include "report/Record.h"
#include "runtime/Backend.h"
#include "support/Parallel.h"
#include "worker/Pool.h"

namespace lh {
namespace {

int64_t threadsOf(const bundle::Description &point) {
  const Json &threads = member(point.params, "threads");
  return threads.is_number_integer() && threads > 0 ? threads.get<int64_t>() : usableCores();
}

/// A point that has passed its check.
struct Passed {
  size_t record;
  bundle::Program program;
  LoadedProgram loaded;
};

void saveTensors(const fs::path &folder, const Problem &problem, const Tensors &outputs) {
  for (const Tensor &input : problem.inputs)
    writeFile(folder / (input.spec.name + ".npy"), formatNpy(input));
  for (size_t i = 0; i < outputs.size(); ++i) {
    writeFile(folder / (outputs[i].spec.name + ".npy"), formatNpy(outputs[i]));
    writeFile(folder / cat("expected", outputs.size() > 1 ? cat(i) : "", ".npy"),
              formatNpy(problem.references[i].expected));
  }
}

uint64_t constantBytesOf(const LoadedProgram &loaded) {
  uint64_t bytes = 0;
  for (const auto &[name, elements] : loaded.constants)
    bytes += elements.size();
  return bytes;
}

class Server {
public:
  Json answer(const Json &request) {
    try {
      if (request.contains("list"))
        return {{"gpus", listGpus(request["list"])}};
      if (request.contains("open")) {
        device = openDevice(request["target"], DeviceChoice(request["open"], {"--device"}));
        baselines.emplace(*device);
        return {{"device", toJson(device->info())}};
      }
      if (request.contains("baselines"))
        return {{"versions", openBaselines(request["baselines"])}};
      return {{"records", run(request)}};
    } catch (const NoSuchHardware &error) {
      return {{"absent", error.what()}};
    } catch (const DeviceError &error) {
      return {{"failure", error.what()}};
    }
  }

private:
  /// `commands` is by name, and empty for a library.
  Json openBaselines(const Json &commands) {
    Json versions = Json::object();
    for (const auto &[name, command] : commands.items())
      versions[name] = baselines->open(name, command);
    return versions;
  }

  /// The points are of one workload.
  Json run(const Json &request) {
    std::vector<Record> records;
    std::vector<Passed> passed;
    WallClock clock;
    for (const Json &point : request["points"]) {
      Record &record =
          records.emplace_back(Record{bundle::descriptionFromJson(point["description"])});
      for (Json &kernel : record.point.kernels)
        kernel["time_ms"] = nullptr;
      bundle::Program program =
          bundle::programFromMessage(point["program"]).at(record.point.workload.sizes());
      std::optional<LoadedProgram> loaded = checkPoint(record, program, request);
      if (loaded && loaded->executable)
        passed.push_back({records.size() - 1, std::move(program), std::move(*loaded)});
      else if (loaded && !device->info().simulated)
        record.timing = {{"method", "none, as the program has no launch"}};
      record.spent.checkMs = clock.lapMs();
    }
    if (!passed.empty() && !device->info().simulated) {
      time(records, passed, measureOptionsFromJson(request["measure"]));
      records[passed.front().record].spent.timingMs = clock.lapMs();
    }
    Json answers = Json::array();
    for (const Record &record : records)
      answers.push_back(toJson(record));
    return answers;
  }

  /// The reference takes longer than most kernels, so it is kept for the next point.
  void prepareProblem(const Workload &workload, const bundle::Program &program,
                      const std::string &folder) {
    if (!problem || problem->workload != workload) {
      problem.reset();
      further.clear();
      inputsForTiming.clear();
      baselines->forget();
      problem = folder.empty() ? Problem::generated(workload, program)
                               : Problem::loaded(workload, folder, program);
      if (folder.empty())
        further = furtherProblems(*problem, program);
    }
  }

  std::optional<LoadedProgram> checkPoint(Record &record, const bundle::Program &program,
                                          const Json &request) {
    const Workload &workload = record.point.workload;
    record.kernel = program.kernel;
    std::optional<Refusal> refusal = checkMemory(device->info(), program.buffers, workload);
    try {
      if (!refusal)
        prepareProblem(workload, program, request["load_tensors"]);
    } catch (const std::bad_alloc &) {
      refusal = {"host-memory",
                 "the check's reference needs more memory than the host has; choose smaller sizes"};
    }
    if (refusal) {
      record.status = Status::Illegal;
      record.rule = refusal->rule;
      record.reason = refusal->reason;
      return std::nullopt;
    }
    LoadedProgram loaded;
    try {
      loaded = loadProgram(*device, program);
      if (loaded.executable)
        loaded.executable->describeCode(record.kernel);
    } catch (const BuildError &error) {
      record.status = Status::CompileError;
      record.reason = error.what();
      return std::nullopt;
    }
    auto [result, shown, outputs] =
        checkAll(*problem, further, [&](const Problem &each, Tensors &into) {
          return runChecked(*device, loaded, each, into);
        });
    if (fs::path folder = request["save_tensors"].get<std::string>(); !folder.empty())
      saveTensors(folder, *shown, outputs);
    record.check = toJson(result);
    record.reason = result.failure;
    record.status = result.failure.empty() ? Status::Ok : Status::Wrong;
    return record.status == Status::Ok ? std::optional(std::move(loaded)) : std::nullopt;
  }

  void time(std::vector<Record> &records, const std::vector<Passed> &passed,
            const MeasureOptions &options) {
    if (inputsForTiming.empty())
      inputsForTiming = timingInputs(problem->workload);
    TimingBench bench(*device, problem->workload, inputsForTiming, options.coldCache,
                      constantBytesOf(passed.front().loaded));
    std::vector<TimingBench::Placement> placements;
    std::vector<Sampler> own;
    int64_t threads = 1;
    for (const auto &[index, program, loaded] : passed) {
      own.push_back(
          bench.samplerFor(*loaded.executable, placements.emplace_back(bench.place(loaded))));
      if (backendOf(device->info().target).isHost())
        own.back() = withLeadIn([plain = own.back()](size_t leadIn, size_t calls) {
          if (leadIn > 0)
            plain(leadIn);
          return plain(calls);
        });
      threads = std::max(threads, threadsOf(records[index].point));
    }

    std::vector<Timing> timings;
    while (timings.empty()) {
      std::vector<Sampler> samplers = own;
      baselines->enter(*problem, inputsForTiming, bench, options, threads, samplers);
      try {
        timings = timeInterleaved(samplers, options);
      } catch (const BaselineProcess::Refusal &refusal) {
        baselines->disqualify(refusal);
      }
    }
    for (size_t i = 0; i < passed.size(); ++i) {
      Record &record = records[passed[i].record];
      record.timeMs = timings[i].summary.median;
      record.timing = toJson(timings[i]);
      record.timing.update(bench.method());
      addRoofline(record, *device, threadsOf(record.point), options.coldCache);
      Json &kernels = record.point.kernels;
      std::vector<std::optional<double>> times(kernels.size(), record.timeMs);
      if (kernels.size() > 1)
        times =
            timeKernels(*device, passed[i].program, kernels.size(), bench, placements[i], options);
      for (size_t kernel = 0; kernel < times.size(); ++kernel)
        kernels[kernel]["time_ms"] = orNull(times[kernel]);
      record.suspect = doubtAbout(record, device->info(), options.coldCache);
      record.baselines =
          baselines->report(std::span(timings).subspan(passed.size()), *record.timeMs);
    }
  }

  std::unique_ptr<Device> device;
  std::optional<Problem> problem;
  std::vector<Problem> further;
  Tensors inputsForTiming;
  std::optional<Baselines> baselines;
};

} // namespace

int serveDevice() {
  Channel parent = Channel::toParent();
  Server server;
  while (std::optional<Json> request = parent.receive())
    parent.send(answerOrError([&] { return server.answer(*request); }));
  return 0;
}

} // namespace lh
