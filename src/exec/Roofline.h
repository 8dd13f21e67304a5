#pragma once

#include "report/Record.h"
#include "runtime/Device.h"

namespace lh {

/// Adds to a timed record's `timing` the peaks that the device measures on that many threads, and
/// `roofline_ms` where the peaks are known.
void addRoofline(Record &record, Device &device, int64_t threads, bool cold);

/// Why no hardware could have reached the record's time; empty if it could.
std::string doubtAbout(const Record &record, const DeviceInfo &device, bool cold);

} // namespace lh
