// The functions of lh.h. No exception leaves them.

#include "capi/Failure.h"
#include "capi/Kernel.h"

using namespace lh;
using namespace lh::capi;

// NOLINTBEGIN(readability-identifier-naming): the names are C's
struct lh_kernel : Kernel {};

namespace {

thread_local std::string lastError;

lh_status fail(lh_status status, const std::exception &error) {
  lastError = error.what();
  return status;
}

lh_status attempt(const auto &action) {
  try {
    action();
    return LH_OK;
  } catch (const Failure &error) {
    return fail(error.status, error);
  } catch (const Error &error) {
    return fail(error.code == ExitCode::Missing ? LH_MISSING : LH_BAD_ARGUMENT, error);
  } catch (const std::exception &error) {
    return fail(LH_DEVICE_FAILED, error);
  }
}

template <typename T>
T &required(T *pointer, const char *name) {
  if (!pointer)
    badArgument("'", name, "' is null");
  return *pointer;
}

void requireIndex(size_t index, size_t count, const char *role) {
  if (index >= count)
    badArgument("there is no ", role, ' ', index, ": the kernel has ", count, ", numbered from 0");
}

lh_declaration declarationOf(const Parameter &parameter) {
  return {parameter.declared.name.c_str(), parameter.general, parameter.declared.constant};
}

} // namespace

const char *lh_last_error() { return lastError.c_str(); }
const char *lh_version() { return LH_VERSION; }

lh_status lh_open(const char *bundle, const lh_options *options, lh_kernel **kernel) {
  return attempt([&] {
    required(kernel, "kernel") = nullptr;
    *kernel = new lh_kernel{{&required(bundle, "bundle"), options ? *options : lh_options{}}};
  });
}

void lh_close(lh_kernel *kernel) { delete kernel; }

const char *lh_target(const lh_kernel *kernel) { return kernel ? kernel->target().c_str() : ""; }
size_t lh_input_count(const lh_kernel *kernel) { return kernel ? kernel->inputCount() : 0; }
size_t lh_output_count(const lh_kernel *kernel) { return kernel ? kernel->outputs().size() : 0; }

lh_status lh_input(const lh_kernel *kernel, size_t index, lh_declaration *declaration) {
  return attempt([&] {
    requireIndex(index, required(kernel, "kernel").inputCount(), "input");
    required(declaration, "declaration") = declarationOf(kernel->input(index));
  });
}

lh_status lh_output(const lh_kernel *kernel, size_t index, lh_declaration *declaration) {
  return attempt([&] {
    requireIndex(index, required(kernel, "kernel").outputs().size(), "output");
    required(declaration, "declaration") = declarationOf(kernel->outputs()[index]);
  });
}

lh_status lh_infer(const lh_kernel *kernel, const lh_tensor *inputs, lh_tensor *outputs,
                   size_t *workspace_bytes) {
  return attempt([&] {
    uint64_t bytes = required(kernel, "kernel").infer(inputs, outputs);
    if (workspace_bytes)
      *workspace_bytes = bytes;
  });
}

lh_status lh_launch(const lh_kernel *kernel, const lh_tensor *inputs, const lh_tensor *outputs,
                    void *workspace, size_t workspace_bytes, void *queue) {
  return attempt([&] {
    Workspace given{reinterpret_cast<uint64_t>(workspace), workspace ? workspace_bytes : 0};
    required(kernel, "kernel").launch(inputs, outputs, given, queue);
  });
}

lh_status lh_bind_constants(const lh_kernel *kernel, const lh_tensor *constants, void *queue,
                            lh_kernel **bound) {
  return attempt([&] {
    required(bound, "bound") = nullptr;
    *bound = new lh_kernel{required(kernel, "kernel").bind(constants, queue)};
  });
}
// NOLINTEND(readability-identifier-naming)
