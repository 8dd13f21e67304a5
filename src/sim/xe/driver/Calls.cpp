#include "sim/xe/driver/Calls.h"

#include "sim/Report.h"

#include <cstdio>
#include <sys/resource.h>

const lh::sim::Identity lh::sim::identity = {"xesim", "dpas"};

namespace lh::sim::xe {

std::mutex &driverMutex() {
  static std::mutex mutex;
  return mutex;
}

static void explainLackOfMemory(const char *call) {
  rlimit limit = {};
  bool isLimited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  std::string cure = cat("; this process may use ", formatBytes(limit.rlim_cur),
                         " of addresses, so raise 'ulimit -v'");
  std::fprintf(stderr, "xesim: %s: the host has no memory left%s\n", call,
               isLimited ? cure.c_str() : "");
}

ze_result_t guard(const char *name, const std::function<void()> &call) {
  static bool lost = false;
  std::scoped_lock lock(driverMutex());
  if (ze_result_t result = lost ? ZE_RESULT_ERROR_DEVICE_LOST : settings().intercept(name))
    return result;
  try {
    call();
    return ZE_RESULT_SUCCESS;
  } catch (const Refusal &refusal) {
    if (*refusal.what())
      std::fprintf(stderr, "xesim: %s: %s\n", name, refusal.what());
    return refusal.result;
  } catch (const std::bad_alloc &) {
    explainLackOfMemory(name);
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  } catch (const Fault &error) {
    report(error.finding, Severity::Error);
  } catch (const std::exception &error) {
    report({Problem::Usage, cat(name, ": ", error.what())}, Severity::Error);
  }
  lost = true;
  return ZE_RESULT_ERROR_DEVICE_LOST;
}

void answerText(const std::string &contents, size_t *size, char *text) {
  if (text)
    std::snprintf(text, *size, "%s", contents.c_str());
  *size = contents.size() + 1;
}

} // namespace lh::sim::xe
