// Times a bundle's points that take the same tensors in turns, on the same buffers. `lh` times
// different workloads one after another, and a shared machine drifts by more than they differ.
// Nothing is checked here: run the bundle with lh-exec first.
//
// Usage: lh-in-turns BUNDLE

#include "measure/Bench.h"
#include "measure/Inputs.h"

#include <deque>
#include <iostream>

using namespace lh;

namespace {

using Points = std::vector<const bundle::Point *>;

std::vector<Points> byTensors(const bundle::Bundle &bundle) {
  std::vector<Points> groups;
  for (const bundle::Point &point : bundle.points) {
    const Workload &own = point.description.workload;
    auto group = std::ranges::find_if(groups, [&](const Points &points) {
      const Workload &other = points.front()->description.workload;
      return other.inputs() == own.inputs() && other.outputs() == own.outputs();
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&point);
  }
  return groups;
}

std::vector<Timing> timeInTurns(Device &device, const Points &points,
                                const MeasureOptions &options) {
  const Workload &workload = points.front()->description.workload;
  TimingBench bench(device, workload, timingInputs(workload), options.coldCache);
  std::deque<LoadedProgram> loadedPrograms;
  std::vector<Sampler> samplers;
  for (const bundle::Point *point : points) {
    bundle::validate(point->program, point->description.workload);
    bundle::Program program = point->program.at(workload.sizes());
    samplers.push_back(bench.samplerFor(loadedPrograms.emplace_back(loadProgram(device, program))));
  }
  return timeInterleaved(samplers, options);
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 2)
    throw std::invalid_argument("usage: lh-in-turns BUNDLE");
  bundle::Bundle bundle = bundle::read(argv[1]);
  std::unique_ptr<Device> device = openDevice(bundle.target, DeviceChoice("auto", {"device"}));
  if (device->info().simulated)
    throw std::invalid_argument("a simulator gives no times; this bundle needs a card");
  for (const Points &points : byTensors(bundle)) {
    std::vector<Timing> timings = timeInTurns(*device, points, bundle.measure);
    for (size_t i = 0; i < points.size(); ++i) {
      const bundle::Description &point = points[i]->description;
      double ms = timings[i].summary.median;
      std::cout << point.workload.label() << " id=" << point.id << " case=" << point.caseName
                << " ms=" << ms << " min-ms=" << timings[i].summary.min
                << " over-first=" << ms / timings.front().summary.median << '\n';
    }
  }
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
