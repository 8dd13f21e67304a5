#include "exec/Server.h"

#include "exec/Rivals.h"
#include "measure/Inputs.h"
#include "measure/Npy.h"
#include "report/Record.h"
#include "support/Parallel.h"
#include "worker/Pool.h"

namespace lh {
namespace {

/// Why no hardware could have reached this time; empty if it could.
std::string doubtAbout(const Record &record, const DeviceInfo &device, bool cold) {
  // The peak was itself measured, on a machine that may have been busy.
  if (const Json &measured = member(record.timing, "peak_gflops");
      measured.is_number() &&
      gflopsAt(record.point.workload, *record.timeMs) > 1.25 * measured.get<double>())
    return cat("this is above the measured peak of ", significant(measured, 3), " GFLOPS");
  const Json &peak = record.point.peak, &ids = member(peak, "pci_ids");
  if (std::find(ids.begin(), ids.end(), Json(device.pciId)) == ids.end())
    return "";
  constexpr double margin = 1.1; // for boost clocks
  const Workload &workload = record.point.workload;
  if (double gflops = gflopsAt(workload, *record.timeMs);
      gflops > margin * peak.value("gflops", HUGE_VAL))
    return cat(significant(gflops, 3), " GFLOPS is above the device's peak of ",
               significant(peak["gflops"], 3));
  // The output may still be in the cache when the kernel ends.
  double rate =
      (workload.bytes() - static_cast<double>(workload.output().bytes())) / *record.timeMs * 1e-6;
  if (cold && rate > margin * peak.value("gb_per_s", HUGE_VAL))
    return cat("the inputs were read at ", significant(rate, 3),
               " GB/s, above the device's bandwidth of ", peak["gb_per_s"]);
  return "";
}

int64_t threadsOf(const bundle::Description &point) {
  const Json &threads = member(point.params, "threads");
  return threads.is_number_integer() && threads > 0 ? threads.get<int64_t>() : usableCores();
}

class Server {
public:
  Json answer(const Json &request) {
    try {
      if (request.contains("list"))
        return {{"gpus", listGpus(request["list"])}};
      if (request.contains("open")) {
        device = openDevice(request["target"], DeviceChoice(request["open"], {"--device"}));
        rivals.emplace(*device);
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
      versions[name] = rivals->open(name, command);
    return versions;
  }

  /// The points are of one workload.
  Json run(const Json &request) {
    std::vector<Record> records;
    std::vector<std::pair<size_t, Entrant>> passed;
    for (const Json &point : request["points"]) {
      Record &record =
          records.emplace_back(Record{bundle::descriptionFromJson(point["description"])});
      if (std::optional<Entrant> entrant = checkPoint(
              record,
              bundle::programFromMessage(point["program"]).at(record.point.workload.sizes()),
              request))
        passed.emplace_back(records.size() - 1, std::move(*entrant));
    }
    if (!passed.empty() && !device->info().simulated)
      time(records, passed, measureOptionsFromJson(request["measure"]));
    Json answers = Json::array();
    for (const Record &record : records)
      answers.push_back(toJson(record));
    return answers;
  }

  /// The reference takes longer than most kernels, so it is kept for the next point.
  const Problem &problemFor(const Workload &workload, const bundle::Program &program,
                            const std::string &folder) {
    if (!problem || problem->workload != workload) {
      problem.reset();
      inputsForTiming.clear();
      rivals->forget();
      problem = folder.empty() ? Problem::generated(workload, program)
                               : Problem::loaded(workload, folder, program);
    }
    return *problem;
  }

  std::optional<Entrant> checkPoint(Record &record, const bundle::Program &program,
                                    const Json &request) {
    const Workload &workload = record.point.workload;
    record.kernel = program.kernel;
    if (std::optional<Refusal> refusal = checkMemory(device->info(), program.buffers, workload)) {
      record.status = Status::Illegal;
      record.rule = refusal->rule;
      record.reason = refusal->reason;
      return std::nullopt;
    }
    const Problem &current = problemFor(workload, program, request["load_tensors"]);
    Entrant entrant{program.buffers};
    try {
      entrant.executable = device->load(program);
    } catch (const BuildError &error) {
      record.status = Status::CompileError;
      record.reason = error.what();
      return std::nullopt;
    }
    Tensor output(workload.output());
    CheckResult result = runChecked(*device, entrant, current, output);
    if (fs::path folder = request["save_tensors"].get<std::string>(); !folder.empty()) {
      for (const Tensor &input : current.inputs)
        writeFile(folder / (input.spec.name + ".npy"), formatNpy(input));
      writeFile(folder / "out.npy", formatNpy(output));
    }
    record.check = toJson(result);
    record.reason = result.failure;
    record.status = result.failure.empty() ? Status::Ok : Status::Wrong;
    return record.status == Status::Ok ? std::optional(std::move(entrant)) : std::nullopt;
  }

  void time(std::vector<Record> &records, const std::vector<std::pair<size_t, Entrant>> &passed,
            const MeasureOptions &options) {
    if (inputsForTiming.empty())
      inputsForTiming = timingInputs(problem->workload);
    TimingBench bench(*device, problem->workload, inputsForTiming, options.coldCache);
    std::vector<Sampler> own;
    int64_t threads = 1;
    for (const auto &[index, entrant] : passed) {
      own.push_back(bench.samplerFor(entrant));
      if (device->info().target == "cpu")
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
      rivals->enter(*problem, inputsForTiming, bench, options, threads, samplers);
      try {
        timings = race(samplers, options);
      } catch (const Contestant::Refusal &refusal) {
        rivals->disqualify(refusal);
      }
    }
    for (size_t i = 0; i < passed.size(); ++i) {
      Record &record = records[passed[i].first];
      record.timeMs = timings[i].summary.median;
      record.timing = toJson(timings[i]);
      record.timing.update(bench.method());
      if (std::optional<double> peak =
              device->peakGflops(problem->workload, threadsOf(record.point)))
        record.timing["peak_gflops"] = *peak;
      record.suspect = doubtAbout(record, device->info(), options.coldCache);
      record.baselines = rivals->report(std::span(timings).subspan(passed.size()), *record.timeMs);
    }
  }

  std::unique_ptr<Device> device;
  std::optional<Problem> problem;
  Tensors inputsForTiming;
  std::optional<Rivals> rivals;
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
