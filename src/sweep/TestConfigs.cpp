#include "sweep/TestConfigs.h"

#include "config/ShippedTargets.h"
#include "support/Numbers.h"
#include "support/Text.h"

namespace lh {

static std::vector<std::string> allCases(const std::string &schedule) {
  const std::vector<const char *> epilogues = {"", ", post_ops: [bias, relu]", ", accumulate: true",
                                               ", batch: 2", ", post_ops: [residual]"};
  std::vector<std::string> cases;
  for (const auto &[input, output] : testedTypes(schedule))
    for (int transposes = 0; transposes < 4; ++transposes)
      for (int choice = 0; choice < 8; ++choice) {
        std::vector<char> dynamic;
        for (int size = 0; size < 3; ++size)
          if (choice >> size & 1)
            dynamic.push_back("mnk"[size]);
        bool a = transposes & 1, b = transposes & 2;
        cases.push_back(cat(std::boolalpha, "  - name: ", input, '-', a ? 't' : 'n', b ? 't' : 'n',
                            '-', dynamic.empty() ? "static" : join(dynamic, ""),
                            "\n    workload: {dtypes: [", input, ", ", output,
                            "], transpose_a: ", a, ", transpose_b: ", b, ", dynamic: [",
                            join(dynamic), ']', epilogues[cases.size() % epilogues.size()], "}\n"));
      }
  return cases;
}

std::string testConfig(const std::string &schedule, uint64_t count, uint64_t seed) {
  std::vector<std::string> cases = allCases(schedule);
  Random random(seed);
  while (count > 0 && cases.size() > count)
    cases.erase(cases.begin() + random.below(cases.size()));
  return cat("# From 'lh gen --tests'. The samples are too few for the times to mean much.\n"
             "version: 1\nschedule: ",
             schedule,
             "\nsweep:\n  grid:\n"
             "    workload.sizes: [[1, 64, 128], [7, 13, 36], [77, 128, 64], [300, 70, 601]]\n"
             "measure: {cache: warm, min_samples: 3, max_time_s: 0.002}\ncases:\n",
             join(cases, ""));
}

} // namespace lh
