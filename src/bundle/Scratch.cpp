#include "bundle/Scratch.h"

#include <algorithm>
#include <set>

namespace lh::bundle {

static bool hasStaticShape(const Buffer &buffer) {
  return std::ranges::all_of(buffer.shapeFormulas, &std::string::empty);
}

/// A static buffer can grow to hold another. A dynamic one holds only its like.
static bool canHold(const Buffer &spare, const Buffer &wanted) {
  if (spare.tensor.type != wanted.tensor.type)
    return false;
  if (hasStaticShape(spare) && hasStaticShape(wanted))
    return true;
  return spare.tensor.shape == wanted.tensor.shape && spare.shapeFormulas == wanted.shapeFormulas;
}

namespace {

/// A buffer that stays in the program, and the last kernel that needs what it holds.
struct Storage {
  Buffer *buffer;
  int64_t busyUntil;
};

} // namespace

/// Of those that `kernel` may overwrite, the nearest in size; null if there is none.
static Storage *findSpare(std::vector<Storage> &all, const Buffer &wanted, int64_t kernel) {
  auto distance = [&](const Storage &storage) {
    return std::abs(storage.buffer->tensor.bytes() - wanted.tensor.bytes());
  };
  Storage *best = nullptr;
  for (Storage &storage : all)
    if (storage.busyUntil < kernel && canHold(*storage.buffer, wanted) &&
        (!best || distance(storage) < distance(*best)))
      best = &storage;
  return best;
}

void shareScratch(Program &program) {
  std::map<std::string, int64_t> lastKernel;
  for (const Launch &launch : program.launches)
    for (const Argument &argument : launch.arguments)
      lastKernel[argument.buffer] = launch.kernel;

  // What is filled once must last, and so shares with nothing.
  std::set<std::string> kept;
  for (const Launch &launch : program.launches)
    for (const Argument &argument : launch.arguments)
      if (launch.once)
        kept.insert(argument.buffer);

  std::vector<Storage> storages;
  std::map<std::string, std::string> homes;
  for (Launch &launch : program.launches)
    for (Argument &argument : launch.arguments) {
      if (argument.buffer.empty())
        continue;
      Buffer &buffer = program.buffers[program.bufferIndex(argument.buffer)];
      if (buffer.role != Buffer::Role::Scratch || !buffer.startsAs.empty() ||
          kept.contains(argument.buffer))
        continue;
      if (!homes.contains(argument.buffer)) {
        Storage *storage = findSpare(storages, buffer, launch.kernel);
        if (!storage)
          storage = &storages.emplace_back(Storage{&buffer});
        Buffer &home = *storage->buffer;
        if (hasStaticShape(home) && home.tensor.bytes() < buffer.tensor.bytes()) {
          home.tensor.shape = buffer.tensor.shape;
          home.shapeFormulas.clear();
        }
        storage->busyUntil = lastKernel[argument.buffer];
        homes[argument.buffer] = home.tensor.name;
      }
      argument.buffer = homes[argument.buffer];
    }
  std::erase_if(program.buffers, [&](const Buffer &buffer) {
    auto home = homes.find(buffer.tensor.name);
    return home != homes.end() && home->second != buffer.tensor.name;
  });
}

} // namespace lh::bundle
