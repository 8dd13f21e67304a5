#include "sim/Findings.h"

#include "sim/Report.h"

#include <mutex>
#include <set>

namespace lh::sim {

std::string Finding::message() const {
  std::vector<std::string> place;
  if (!kernel.empty())
    place.push_back(cat("kernel '", kernel, "'"));
  if (workgroup)
    place.push_back(cat("workgroup (", join(*workgroup), ")"));
  if (workItem)
    place.push_back(cat("work-item (", join(*workItem), ")"));
  if (!source.empty())
    place.push_back(source);
  if (address)
    place.push_back("address " + hexAddress(*address));
  return place.empty() ? cause : cat(join(place), ": ", cause);
}

void breach(Finding finding, const std::string &place) {
  if (!options().tolerate) {
    finding.cause += " (hardware is known to tolerate this: see 'lh sim --tolerate')";
    throw Fault(std::move(finding));
  }
  static std::mutex guard;
  static std::set<std::string> warned;
  std::scoped_lock lock(guard);
  if (warned.insert(cat(int(finding.problem), ' ', finding.kernel, ' ', place)).second)
    report(finding, Severity::Warning);
}

std::string hexAddress(uint64_t address) { return cat("0x", std::hex, address); }

} // namespace lh::sim
