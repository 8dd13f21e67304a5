#include "capi/Failure.h"
#include "capi/Runner.h"
#include "support/Numbers.h"

#include <cstring>

namespace lh::capi {
namespace {

using Cell = FormulaTable::Cell;
using Role = bundle::Buffer::Role;

constexpr uint64_t workspaceAlignment = 64, scratchAlignment = 256;

struct Word {
  bool isAddress;
  /// The buffer, or else the cell.
  uint32_t source;
};

/// A launch, with its formulas and names looked up.
struct Step {
  const bundle::Launch *launch;
  std::unique_ptr<Entry> entry;
  Cell when;
  std::array<Cell, 3> grid;
  std::vector<Word> words;
  std::vector<Cell> boxedShapes;
  std::vector<uint32_t> scratch;
};

class DirectRunner final : public Runner {
public:
  DirectRunner(const bundle::Program &program, FormulaTable &table, std::unique_ptr<Launcher> given,
               Repacking repacking)
      : program(program), launcher(std::move(given)), repacking(repacking) {
    for (const bundle::Buffer &buffer : program.buffers)
      addBuffer(buffer, table);
    for (const bundle::Launch &launch : program.launches) {
      addStep(launch, table);
      kernels.insert(launch.kernel);
    }
  }

  uint64_t alignment(DType type) const override { return launcher->alignment(type); }

  uint64_t workspaceBytes(Frame &frame, const Repacked *repacked) const override {
    choose(frame);
    return placeScratch(frame, repacked, workspaceAlignment);
  }

  void launch(Frame &frame, const Repacked *repacked, Workspace workspace,
              void *queue) const override {
    choose(frame);
    uint64_t needed = placeScratch(frame, repacked, workspace.address);
    if (needed > 0 && (workspace.bytes < needed || workspace.address == 0))
      badArgument("these sizes need a workspace of ", needed, " bytes, and it has ",
                  workspace.address ? workspace.bytes : 0, "; lh_infer gives the size");
    if (needed > 0 && workspace.address % workspaceAlignment != 0)
      badArgument("the workspace's alignment must be ", workspaceAlignment, " bytes");
    for (auto [buffer, source] : starts)
      std::memcpy(reinterpret_cast<void *>(frame.addresses[buffer]),
                  reinterpret_cast<void *>(frame.addresses[source]),
                  buffers[buffer].bytes(frame.values));
    for (uint32_t number : frame.chosen) {
      const Step &step = steps[number];
      if (!step.launch->once || !repacked)
        start(step, frame, queue);
      else if (repacking == Repacking::WhenNeeded)
        std::call_once(repacked->done[number], [&] { start(step, frame, queue); });
    }
  }

  Repacked repack(Frame &frame, void *queue) const override {
    std::map<uint32_t, uint64_t> offsets;
    uint64_t bytes = 0;
    for (const Step &step : steps)
      for (uint32_t buffer : step.scratch)
        if (step.launch->once && offsets.emplace(buffer, bytes).second)
          bytes += roundUp(buffers[buffer].bytes(frame.values), scratchAlignment);
    Repacked repacked{bytes > 0 ? launcher->allocate(bytes) : nullptr, Bindings(buffers.size())};
    for (auto [buffer, offset] : offsets)
      frame.addresses[buffer] = repacked.addresses[buffer] = repacked.memory->address() + offset;
    for (auto [buffer, address] : constants)
      frame.addresses[buffer] = address;
    if (repacking == Repacking::WhenNeeded)
      repacked.done = std::vector<std::once_flag>(steps.size());
    for (const Step &step : steps)
      if (step.launch->once && repacking == Repacking::AtOnce)
        start(step, frame, queue);
    return repacked;
  }

private:
  void addBuffer(const bundle::Buffer &buffer, FormulaTable &table) {
    SizedTensor &sized = buffers.emplace_back(SizedTensor{buffer.tensor.type});
    for (size_t i = 0; i < buffer.tensor.shape.size(); ++i)
      sized.shape.push_back(table.add(
          i < buffer.shapeFormulas.size() ? buffer.shapeFormulas[i] : "", buffer.tensor.shape[i]));
    if (!buffer.startsAs.empty())
      starts.emplace_back(buffers.size() - 1, program.bufferIndex(buffer.startsAs));
    if (buffer.role != Role::Constant)
      return;
    const std::string &bytes = program.files.at(buffer.file);
    Memory &memory = *constantMemory.emplace_back(
        launcher->allocate(roundUp(std::ssize(bytes) + 1, scratchAlignment)));
    memory.upload(0, std::as_bytes(std::span(bytes)));
    constants.emplace_back(buffers.size() - 1, memory.address());
  }

  void addStep(const bundle::Launch &launch, FormulaTable &table) {
    Step step{&launch, nullptr, table.add(launch.when, 1)};
    for (size_t i = 0; i < step.grid.size(); ++i)
      step.grid[i] = table.add(launch.gridFormulas[i], launch.grid[i]);
    for (const bundle::Argument &argument : launch.arguments) {
      if (argument.buffer.empty()) {
        step.words.push_back({false, table.add(argument.formula, argument.value)});
        continue;
      }
      uint32_t buffer = program.bufferIndex(argument.buffer);
      step.words.push_back({true, buffer});
      if (program.buffers[buffer].role == Role::Scratch)
        step.scratch.push_back(buffer);
      if (!argument.box.empty() && argument.shape.empty())
        std::ranges::copy(buffers[buffer].shape, std::back_inserter(step.boxedShapes));
      for (const std::string &size : argument.shape)
        step.boxedShapes.push_back(table.add(size));
    }
    step.entry = launcher->load(program, launch);
    steps.push_back(std::move(step));
  }

  /// All that can be wrong shows here, before the first launch.
  void choose(Frame &frame) const {
    frame.chosen.clear();
    size_t covered = 0;
    int64_t lastKernel = -1;
    for (uint32_t number = 0; number < steps.size(); ++number) {
      const Step &step = steps[number];
      if (frame.values[step.when] == 0)
        continue;
      covered += step.launch->kernel > lastKernel;
      lastKernel = std::max(lastKernel, step.launch->kernel);
      for (Cell size : step.grid)
        if (frame.values[size] < 1 || frame.values[size] > UINT32_MAX)
          badArgument("at these sizes the grid of '", step.launch->entry, "' has a side of ",
                      frame.values[size], ", which must be from 1 to ", UINT32_MAX);
      frame.chosen.push_back(number);
    }
    if (covered < kernels.size())
      badArgument("no variant of the kernel takes these sizes");
  }

  /// Gives an address to each buffer that is not the caller's. Returns the workspace that it takes.
  uint64_t placeScratch(Frame &frame, const Repacked *repacked, uint64_t start) const {
    for (auto [buffer, address] : constants)
      frame.addresses[buffer] = address;
    for (uint32_t number : frame.chosen)
      for (uint32_t buffer : steps[number].scratch)
        frame.addresses[buffer] = repacked ? repacked->addresses[buffer] : 0;
    uint64_t used = 0;
    for (uint32_t number : frame.chosen)
      for (uint32_t buffer : steps[number].scratch)
        if (frame.addresses[buffer] == 0) {
          frame.addresses[buffer] = start + used;
          used += roundUp(buffers[buffer].bytes(frame.values), scratchAlignment);
          used = std::min(used, uint64_t{1} << 62);
        }
    return used;
  }

  static void start(const Step &step, Frame &frame, void *queue) {
    Dispatch &dispatch = frame.dispatch;
    for (size_t i = 0; i < step.grid.size(); ++i)
      dispatch.grid[i] = frame.values[step.grid[i]];
    dispatch.words.clear();
    for (auto [isAddress, source] : step.words)
      dispatch.words.push_back(isAddress ? frame.addresses[source] : frame.values[source]);
    dispatch.boxedShapes.clear();
    for (Cell size : step.boxedShapes)
      dispatch.boxedShapes.push_back(frame.values[size]);
    step.entry->start(dispatch, queue);
  }

  const bundle::Program &program;
  std::unique_ptr<Launcher> launcher;
  Repacking repacking;
  std::vector<SizedTensor> buffers;
  std::vector<std::unique_ptr<Memory>> constantMemory;
  /// The buffer, and its address.
  std::vector<std::pair<size_t, uint64_t>> constants;
  /// A buffer, and the one that it starts as. Only a host's program has any.
  std::vector<std::pair<size_t, size_t>> starts;
  std::vector<Step> steps;
  std::set<int64_t> kernels;
};

} // namespace

std::unique_ptr<Runner> directRunner(const bundle::Point &point, FormulaTable &table,
                                     std::unique_ptr<Launcher> launcher, Repacking repacking) {
  return std::make_unique<DirectRunner>(point.program, table, std::move(launcher), repacking);
}

} // namespace lh::capi
