// What the files in targets/ say of each target, so that no code outside its folders names it.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace lh {

/// Each target's schedule for products, by which a config chooses the target.
std::vector<std::string> mainSchedules();

/// The types of inputs and output that `lh gen --tests` covers, for one of `mainSchedules`.
std::vector<std::pair<std::string, std::string>> testedTypes(const std::string &schedule);

/// Of all targets.
std::vector<std::string> shippedBaselines();

/// The figures of a kernel that some target gives, and for each whether more of it is better.
std::map<std::string, bool> shippedMetrics();

} // namespace lh
