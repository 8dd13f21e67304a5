// The host's side of bundle/ReferenceCalls.h.

#include "measure/CompiledReference.h"

#include "measure/Sums.h"
#include "runtime/cpu/HostMemory.h"
#include "support/Host.h"
#include "support/Numbers.h"
#include "support/Parallel.h"

#include <atomic>
#include <csetjmp>
#include <deque>
#include <dlfcn.h>
#include <sys/mman.h>

namespace lh {
namespace {

using bundle::Request;

class ReferenceHost {
public:
  explicit ReferenceHost(const Workload &workload) {
    for (const TensorSpec &spec : workload.outputs())
      references.emplace_back(spec);
  }

  References run(void (*entry)(const int64_t *), const Tensors &inputs) {
    std::vector<int64_t> arguments = {reinterpret_cast<int64_t>(&serve)};
    for (const Tensor &input : inputs) {
      auto address = reinterpret_cast<int64_t>(input.bytes.data());
      const std::vector<int64_t> &shape = input.spec.shape;
      arguments.insert(arguments.end(), {address, address, 0});
      arguments.insert(arguments.end(), shape.begin(), shape.end());
      for (auto inner = shape.begin(); inner != shape.end();)
        arguments.push_back(TensorSpec{.shape = {++inner, shape.end()}}.elements());
    }
    current = this;
    enter([&] { entry(arguments.data()); });
    if (inDoubt)
      for (Reference &reference : references)
        std::ranges::fill(reference.undecided, 1);
    return std::move(references);
  }

private:
  /// What a request throws comes out here. The compiled code between has no tables to unwind by,
  /// and owns nothing, so it is jumped over.
  static void enter(const std::function<void()> &code) {
    std::jmp_buf here;
    std::jmp_buf *outer = std::exchange(wayOut, &here);
    if (setjmp(here) == 0)
      code();
    wayOut = outer;
    if (failure)
      std::rethrow_exception(std::exchange(failure, nullptr));
  }

  static int64_t serve(Request request, int64_t word) {
    try {
      return current->answer(request, word);
    } catch (...) {
      failure = std::current_exception();
    }
    std::longjmp(*wayOut, 1);
  }

  static void share(void (*task)(int64_t, int64_t, int64_t), int64_t word) {
    int64_t shares = 4 * usableCores();
    parallelFor(shares, [&](int64_t share) { enter([&] { task(share, shares, word); }); });
  }

  int64_t answer(Request request, int64_t word) {
    switch (request) {
    case Request::Push:
      pushed.push_back(word);
      break;
    case Request::Allocate:
      return allocate(word);
    case Request::Free:
      bytesInUse -= blocks.at(word).bytes;
      blocks.erase(word);
      break;
    case Request::Fail:
      throw RefusedInputs(reinterpret_cast<const char *>(word));
    case Request::Doubt:
      inDoubt = true;
      break;
    case Request::Choose:
      for (Reference &reference : references)
        reference.afterChoice = true;
      break;
    case Request::Sum:
      addTerms(takeSum(word));
      break;
    case Request::Result:
      takeResult(references.at(word));
      break;
    case Request::Share:
      share(reinterpret_cast<void (*)(int64_t, int64_t, int64_t)>(word), take());
      break;
    }
    return 0;
  }

  int64_t allocate(uint64_t bytes) {
    static const uint64_t available = hostMemoryBytes();
    if (bytes > available - bytesInUse)
      throw std::bad_alloc();
    bytesInUse += bytes;
    Block block{bytes};
    // Large ones get huge pages, which are several times quicker to touch.
    if (bytes >= 1 << 21)
      block.large = std::make_unique<cpu::HostMemory>(roundUp(bytes, 64));
    else
      block.small.resize(bytes / sizeof(Estimate) + 1);
    auto address = block.large ? static_cast<int64_t>(block.large->address())
                               : reinterpret_cast<int64_t>(block.small.data());
    blocks.emplace(address, std::move(block));
    return address;
  }

  int64_t take() {
    int64_t word = pushed.at(0);
    pushed.pop_front();
    return word;
  }

  std::vector<int64_t> take(size_t count) {
    std::vector<int64_t> words(count);
    for (int64_t &word : words)
      word = take();
    return words;
  }

  View takeView(size_t rank) {
    return {reinterpret_cast<const void *>(take()), bundle::viewTypes.at(take()), take() != 0,
            take(rank)};
  }

  Sum takeSum(int64_t flags) {
    Sum sum{take(take())};
    sum.sums = takeView(sum.sizes.size());
    sum.factors = {takeView(sum.sizes.size())};
    if (flags & bundle::TwoFactors)
      sum.factors.push_back(takeView(sum.sizes.size()));
    sum.productType = bundle::viewTypes.at(flags / bundle::ProductTypeUnit);
    sum.accumulator = accumulatorFor(sum.sums.type);
    sum.sharedErrors = flags & bundle::SharedErrors;
    return sum;
  }

  void takeResult(Reference &reference) {
    const TensorSpec &spec = reference.expected.spec;
    std::vector<int64_t> sizes = take(take());
    View view = takeView(sizes.size());
    if (sizes != spec.shape || view.type != spec.type)
      throw RefusedInputs(cat("the payload gives '", spec.name, "' as ", join(sizes, "x"), 'x',
                              nameOf(view.type), ", and the signature has ", join(spec.shape, "x"),
                              'x', nameOf(spec.type)));
    fillReference(reference, sizes, view);
  }

  struct Block {
    uint64_t bytes;
    std::vector<Estimate> small;
    std::unique_ptr<cpu::HostMemory> large;
  };

  static inline ReferenceHost *current = nullptr;
  static inline thread_local std::jmp_buf *wayOut = nullptr;
  static inline thread_local std::exception_ptr failure;
  References references;
  std::deque<int64_t> pushed;
  std::map<int64_t, Block> blocks;
  uint64_t bytesInUse = 0;
  std::atomic<bool> inDoubt = false;
};

} // namespace

References runReference(const Workload &workload, const Tensors &inputs,
                        const bundle::Program &program) {
  const bundle::Launch &launch = program.reference.value();
  for (const std::string &feature : launch.cpuFeatures)
    if (!hostHas(feature))
      throw Error(ExitCode::Missing, cat("the check's reference needs ", feature, ", which ",
                                         hostCpuName(), " lacks; run it on another host"));
  // Not through the CPU device, which would hold the host's sums to one core.
  Descriptor image(memfd_create("lh-reference", MFD_CLOEXEC));
  if (!image || !image.writeAll(program.files.at(launch.file)))
    throw DeviceError("cannot hold the reference in a memory file");
  std::unique_ptr<void, int (*)(void *)> object(
      dlopen(cat("/proc/self/fd/", image.get()).c_str(), RTLD_NOW | RTLD_LOCAL), dlclose);
  void *entry = object ? dlsym(object.get(), launch.entry.c_str()) : nullptr;
  if (!entry)
    throw DeviceError(cat("the reference does not load: ", dlerror()));
  return ReferenceHost(workload).run(reinterpret_cast<void (*)(const int64_t *)>(entry), inputs);
}

} // namespace lh
