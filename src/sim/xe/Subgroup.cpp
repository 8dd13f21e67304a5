#include "sim/xe/Subgroup.h"

#include <numeric>

namespace lh::sim::xe {

/// Holds no address, so nothing changes it.
static Window noWindow;
static constexpr std::array<uint32_t, mostLanes> sameInAllLanes = {};

Subgroup::Subgroup(Workgroup &workgroup)
    : workgroup(workgroup), program(workgroup.launch.program), lanes(program.lanes),
      storage(program.frame), frame(storage.data()->bytes), recent(&noWindow) {
  for (size_t i = 0; i < program.arguments.size(); ++i) {
    const Argument &argument = program.arguments[i];
    const std::byte *given = workgroup.launch.arguments[i].bytes.data();
    for (size_t part = 0; part < argument.rows.size(); ++part) {
      Row to = argument.rows[part];
      for (int lane = 0; lane < lanes; ++lane)
        std::memcpy(row<std::byte>(to) + size_t(lane) * to.bytes(),
                    given + argument.leaves[part].offset, to.bytes());
    }
  }
}

void Subgroup::setBuiltIn(spv::BuiltIn builtIn, size_t axis, Row to) {
  static constexpr auto counting = [] {
    std::array<uint32_t, mostLanes> numbers = {};
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  const Grid &grid = workgroup.launch.grid;
  auto fill = [&](uint64_t base, const uint32_t *ofLane = sameInAllLanes.data()) {
    withUnsigned(to.bytes(), [&, count = lanes]<typename T>(T) {
      T *values = row<T>(to);
      for (int lane = 0; lane < count; ++lane)
        values[lane] = T(base + ofLane[lane]);
    });
  };
  auto eachLane = [&](auto valueOf) {
    for (int lane = 0; lane < lanes; ++lane)
      set(to, lane, valueOf(lane));
  };
  auto laneMask = [&](auto holds) {
    eachLane([&](int lane) {
      Mask bits = 0;
      for (int other = 0; other < lanes && axis == 0; ++other)
        bits |= Mask{holds(other, lane)} << other;
      return bits;
    });
  };
  uint32_t first = index * lanes;
  size_t d = std::min<size_t>(axis, 2);
  auto groupStart = [&](size_t i) { return uint64_t{workgroup.position[i]} * grid.groupSize[i]; };
  auto globalSize = [&](size_t i) { return uint64_t{grid.groups[i]} * grid.groupSize[i]; };
  const auto &localIds = workgroup.launch.localIds;

  switch (builtIn) {
    using enum spv::BuiltIn;
  case WorkgroupId:
    fill(workgroup.position[d]);
    break;
  case NumWorkgroups:
    fill(grid.groups[d]);
    break;
  case WorkgroupSize:
  case EnqueuedWorkgroupSize:
    fill(grid.groupSize[d]);
    break;
  case LocalInvocationId:
    fill(0, &localIds[d][first]);
    break;
  case GlobalInvocationId:
    fill(groupStart(d) + grid.offset[d], &localIds[d][first]);
    break;
  case GlobalSize:
    fill(globalSize(d));
    break;
  case GlobalOffset:
    fill(grid.offset[d]);
    break;
  case LocalInvocationIndex:
    fill(first, counting.data());
    break;
  case GlobalLinearId:
    eachLane([&](int lane) {
      auto id = [&](size_t i) { return groupStart(i) + localIds[i][first + lane]; };
      return (id(2) * globalSize(1) + id(1)) * globalSize(0) + id(0);
    });
    break;
  case WorkDim:
    fill(1 + (globalSize(1) * globalSize(2) > 1) + (globalSize(2) > 1));
    break;
  case SubgroupId:
    fill(index);
    break;
  case NumSubgroups:
  case NumEnqueuedSubgroups:
    fill(workgroup.subgroupCount);
    break;
  case SubgroupLocalInvocationId:
    fill(0, counting.data());
    break;
  case SubgroupSize:
    fill(std::popcount(present));
    break;
  case SubgroupMaxSize:
    fill(lanes);
    break;
  case SubgroupEqMask:
    laneMask(std::equal_to());
    break;
  case SubgroupGeMask:
    laneMask(std::greater_equal());
    break;
  case SubgroupGtMask:
    laneMask(std::greater());
    break;
  case SubgroupLeMask:
    laneMask(std::less_equal());
    break;
  case SubgroupLtMask:
    laneMask(std::less());
    break;
  default:
    fail(Problem::Unsupported, 0, cat("unknown built-in variable ", uint32_t(builtIn)));
  }
}

void Subgroup::start(uint32_t number) {
  index = number;
  uint32_t count = std::min<uint32_t>(lanes, workgroup.launch.grid.items() - index * lanes);
  mask = present = Mask((uint64_t{1} << count) - 1);
  current = next = program.steps.data();
  observer = {index, uint32_t(std::countr_zero(unsigned(lanes)))};
  hasFenced = false;
  hasUsedAtomics = {};
  for (const auto &[builtIn, rows] : program.builtIns)
    for (size_t axis = 0; axis < rows.size(); ++axis)
      setBuiltIn(builtIn, axis, rows[axis]);
  for (size_t i = 0; i < program.arguments.size(); ++i)
    if (const Argument &argument = program.arguments[i]; argument.kind == Argument::Kind::Structure)
      for (int lane : LanesOf(present))
        writePrivate(lane, argument.address, argument.bytes,
                     workgroup.launch.arguments[i].bytes.data());
}

void Subgroup::resume() {
  atomicsInTurn = 0;
  std::byte *rows = frame;
  for (const Step *step = std::exchange(next, nullptr); step;)
    step = step->run(step, rows, this);
}

void Subgroup::park(const Step *at, Mask lanes) {
  auto place = std::ranges::find_if(parked, [&](const Parked &other) { return other.at <= at; });
  if (place != parked.end() && place->at == at)
    place->lanes |= lanes;
  else
    parked.insert(place, {at, lanes});
}

const Step *Subgroup::goTo(const Step *target) {
  if (parked.empty() || target < parked.back().at)
    return target;
  park(target, mask);
  Parked first = parked.back();
  parked.pop_back();
  mask = first.lanes;
  return first.at;
}

Finding Subgroup::finding(Problem problem, int lane, std::string cause,
                          std::optional<uint64_t> address) const {
  uint32_t item = index * lanes + (lane == wholeSubgroup ? firstLane() : lane);
  return {problem,
          std::move(cause),
          address,
          program.name,
          workgroup.position,
          positionOf(item, workgroup.launch.grid.groupSize),
          program.sites[current->site]};
}

void Subgroup::fail(Problem problem, int lane, std::string cause,
                    std::optional<uint64_t> address) const {
  throw Fault(finding(problem, lane, std::move(cause), address));
}

void Subgroup::breach(Problem problem, int lane, std::string cause,
                      std::optional<uint64_t> address) {
  if (std::exchange(lastBreach, current) == current)
    return;
  Finding found = finding(problem, lane, std::move(cause), address);
  std::string place = found.source.empty() ? cat(current - program.steps.data()) : found.source;
  sim::breach(std::move(found), place);
}

void Subgroup::requireAllLanes(const std::string &instruction) const {
  if (std::popcount(mask) != lanes)
    fail(Problem::Divergence, wholeSubgroup,
         cat(instruction, " needs all ", lanes, " lanes, and only ", std::popcount(mask),
             " reach it"));
}

} // namespace lh::sim::xe
