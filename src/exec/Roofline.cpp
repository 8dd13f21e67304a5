#include "exec/Roofline.h"

#include "workload/Task.h"

namespace lh {

/// The peaks of the architecture that the point was compiled for, if this device is of it.
static Json statedPeakOf(const Record &record, const DeviceInfo &device) {
  const Json &ids = member(record.point.peak, "pci_ids");
  bool isOfIt = std::find(ids.begin(), ids.end(), Json(device.pciId)) != ids.end();
  return isOfIt ? record.point.peak : Json::object();
}

void addRoofline(Record &record, Device &device, int64_t threads, bool cold) {
  const Workload &workload = record.point.workload;
  std::optional<Matmul> types = arithmeticOf(workload);
  bool usesMemory = cold || workload.bytes() > static_cast<double>(device.info().cacheBytes);
  std::optional<double> gflops = types ? device.peakGflops(*types, threads) : std::nullopt;
  std::optional<double> rate = usesMemory ? device.peakGbPerS(threads) : std::nullopt;

  // A peak that is not known limits nothing.
  Json stated = statedPeakOf(record, device.info());
  double computingMs = workload.flops() / gflops.value_or(stated.value("gflops", HUGE_VAL)) * 1e-6;
  double movingMs = workload.bytes() / rate.value_or(stated.value("gb_per_s", HUGE_VAL)) * 1e-6;
  double leastMs = std::max(computingMs, usesMemory ? movingMs : 0);
  record.timing.update({{"peak_gflops", orNull(gflops)},
                        {"peak_gb_per_s", orNull(rate)},
                        {"roofline_ms", leastMs > 0 ? Json(leastMs) : Json()}});
}

std::string doubtAbout(const Record &record, const DeviceInfo &device, bool cold) {
  const Workload &workload = record.point.workload;
  // Any other program's count may hold work that a kernel skips, as behind a mask.
  double gflops = workload.matmul ? gflopsAt(workload, *record.timeMs) : 0;
  // The peak was itself measured, on a machine that may have been busy.
  if (const Json &measured = member(record.timing, "peak_gflops");
      measured.is_number() && gflops > 1.25 * measured.get<double>())
    return cat("this is above the measured peak of ", significant(measured, 3), " GFLOPS");
  Json peak = statedPeakOf(record, device);
  constexpr double margin = 1.1; // for boost clocks
  if (gflops > margin * peak.value("gflops", HUGE_VAL))
    return cat(significant(gflops, 3), " GFLOPS is above the device's peak of ",
               significant(peak["gflops"], 3));
  // The output may still be in the cache when the kernel ends.
  double rate = 0;
  for (const TensorSpec &input : workload.inputs())
    rate += static_cast<double>(input.bytes()) / *record.timeMs * 1e-6;
  // Any other program may read only a part of an input, as a gather does.
  bool readsAll = workload.source.is_null() || workload.asProduct();
  if (cold && readsAll && rate > margin * peak.value("gb_per_s", HUGE_VAL))
    return cat("the inputs were read at ", significant(rate, 3),
               " GB/s, above the device's bandwidth of ", peak["gb_per_s"]);
  return "";
}

} // namespace lh
